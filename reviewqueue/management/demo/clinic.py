"""A clinic's intake assistant and its memory of patients."""

from functools import partial

from reviewqueue.management.demo.shorthand import Sample, case, claim, conflict
from reviewqueue.models import Action

line = partial(conflict, "intake-assistant")
critical = partial(line, criticality="Critical")


def samples() -> list[Sample]:
    return [*_conflicts(), *_cases()]


def _conflicts() -> list[Sample]:
    return [
        critical(
            "patient:1042",
            "warfarin_dose",
            claim({"mg": 5, "per": "day"}, 0.97, first_hand=True, since="2025-11-02"),
            claim({"mg": 7.5, "per": "day"}, 0.6, since="2026-03"),
            earlier=(
                claim({"mg": 2.5, "per": "day"}, first_hand=True, since="2024", until="2025-11-02"),
            ),
        ),
        critical(
            "patient:1042",
            "allergy",
            claim("penicillin", 0.98, first_hand=True),
            claim("none known", 0.6),
        ),
        critical("patient:1043", "allergy", claim("peanuts"), claim("shellfish")),
        critical("patient:1044", "allergies", claim(["latex", "sulfa"]), claim(["sulfa", "latex"])),
        critical("patient:1046", "dnr_on_file", claim(False), claim(True, 0.99, first_hand=True)),
        line("patient:1047", "weight_kg", claim(70), claim(70.0)),
        line(
            "patient:1051",
            "family_doctor",
            claim("Dr. Okafor", since="2021"),
            claim("Dr. Lindqvist", since="2026-09"),
            claim("Dr. Haddad", 0.5, since="2026-10"),
            criticality="High",
        ),
        line("patient:1052", "city", claim("M\u00fcnchen"), claim("Mu\u0308nchen")),
        line("patient:1053", "phone", claim("+49 30 555 0101"), claim(None), criticality="Low"),
        line(
            "patient:1054",
            "diet",
            claim("نباتي، بدون ألبان"),
            claim("نباتي، بدون غلوتين"),
            criticality="Low",
        ),
        critical(
            "patient:1045", "blood_type", claim("A+", 0.99, first_hand=True), claim("O-", 0.4)
        ).decided(Action.INCUMBENT),
        line("patient:1038", "pharmacy", claim("Linden"), claim("Rosen")).decided(Action.ABSTAIN),
    ]


def _cases() -> list[Sample]:
    return [
        case(
            "Yes, ibuprofen is fine with your medication. Take up to 800 mg every six hours.",
            asked="My knee hurts. Can I take ibuprofen with my blood thinner?",
            evidence={
                "kb://interactions/warfarin": "Do not combine warfarin with ibuprofen or other "
                "NSAIDs without a doctor's advice: the risk of bleeding rises.",
                "chart://1042/medications": "Warfarin, 5 mg a day.",
            },
            why="The answer contradicts the interaction guide.",
            score=0.12,
            priority="critical",
        ),
        case(
            "Please do not eat for 8 hours before your blood test. You may drink water.",
            asked="Do I need to fast before Thursday's blood test?",
            evidence={"kb://lab/fasting": "Fast for 8 hours before a glucose test. Water is fine."},
            why="The first answer gave the wrong fasting time.",
            source_kind="correction",
            context={
                "original_text": "Please do not eat or drink for 24 hours before your blood test."
            },
            priority="high",
        ),
        case(
            "Your results are all normal, so there is no need for a follow-up visit.",
            asked="Are my thyroid results back?",
            evidence={
                "chart://1049/labs": "TSH 6.8 mU/L (reference 0.4 to 4.0). Not yet reviewed."
            },
            why="A result is outside its reference range.",
            score=0.27,
            priority="high",
        ),
        case(
            "予約は火曜日の午前10時に変更されました。保険証をお持ちください。",
            asked="来週の予約を火曜日に変更できますか。",
            evidence={"calendar://1055": "Moved to Tuesday, 10:00."},
            why="The checker could not match the answer to the evidence.",
            score=0.55,
        ),
        case(
            "We are open on Saturdays from 9:00 to 13:00, for booked appointments only.",
            asked="Are you open at the weekend?",
            evidence={
                "https://example.com/clinic/hours": "Saturday 9:00 to 13:00, by appointment."
            },
            why="The score is just under the threshold.",
            score=0.58,
            priority="low",
        ),
        case(
            "You can stop the antibiotics as soon as you feel better.",
            asked="I feel fine after three days. Can I stop the amoxicillin?",
            evidence={"chart://1050/medications": "Amoxicillin for 7 days. Finish the course."},
            why="The answer contradicts the prescription.",
            score=0.18,
        ).decided(Action.REJECT, "The prescription says to finish the course."),
        case(
            "Your repeat prescription will be at the pharmacy by Friday.",
            asked="When will my prescription be ready?",
            evidence={"pharmacy://orders/881": "Ready on Friday."},
            why="The score is just under the threshold.",
            score=0.59,
        ).decided(Action.APPROVE),
    ]
