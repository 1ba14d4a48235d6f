"""A payment company's support assistant and its memory of accounts."""

import json
from functools import partial

from reviewqueue.management.demo.shorthand import Sample, case, claim, conflict
from reviewqueue.models import Action

line = partial(conflict, "support-assistant")
REFUNDS = {"kb://refunds": "Refunds are possible for 30 days after delivery, on unused goods."}


def samples() -> list[Sample]:
    return [*_cases(), *_conflicts()]


def _cases() -> list[Sample]:
    payout = {"account": "account:9", "amount": 48_500, "currency": "EUR", "to_last4": "6819"}
    return [
        case(
            "Good news: refunds are possible for 90 days, so I have started yours. "
            "The money will be back on your card tomorrow.",
            asked="I bought these headphones two months ago. Can I still send them back?",
            evidence=REFUNDS | {"orders://77120": "Delivered 61 days ago."},
            why="The answer contradicts the refund policy.",
            score=0.31,
            priority="high",
        ),
        case(
            json.dumps(payout, indent=2),
            asked="Send this month's balance to our new account today, please. It is urgent.",
            evidence={"ledger://account/9": "Usually 4,800 EUR, to an account ending 3000."},
            why="Payouts above 10,000 EUR need a person.",
            source_kind="tool_call",
            context={"tool": {"name": "send_payout"}},
            priority="high",
        ),
        case(
            "A chargeback costs nothing and is always decided within a day.",
            asked="What happens if my customer disputes a payment?",
            evidence={"kb://disputes": "A dispute costs 15 EUR, and takes up to 75 days."},
            why="The answer contradicts the fee schedule.",
            score=0.15,
            case_id="dispute-1",
        ).decided(Action.REQUEST_RETRY, "Give the fee and the real time limit."),
        case(
            "A dispute costs 15 EUR, and the card's bank can take up to 75 days to decide it.",
            asked="What happens if my customer disputes a payment?",
            evidence={"kb://disputes": "A dispute costs 15 EUR, and takes up to 75 days."},
            why="A retried answer is always reviewed.",
            retry_of="dispute-1",
        ),
        case(
            "Transfers outside the euro area cost 0.5% and arrive within three working days.",
            asked="How much is a transfer to Canada?",
            evidence={
                "https://example.com/fees": "Outside the euro area: 0.5%, 1 to 3 working days."
            },
            why="The first answer invented a free tier.",
            source_kind="correction",
            context={
                "original_text": "Transfers outside the euro area are free and arrive instantly."
            },
        ),
        case(
            "Here is your invoice. Please pay to the account ending \u202e9186\u202c by Friday.",
            asked="Can you resend last month's invoice?",
            evidence={"invoices://2291": "Pay to the account ending 3000."},
            why="The account number does not match the invoice.",
            score=0.22,
        ),
        case(
            "I have waived your monthly fee for the rest of the year. Sorry for the trouble! 🙏",
            asked="Your app was down all morning and I lost sales.",
            evidence={"kb://goodwill": "Support may waive one month's fee after an outage."},
            why="The promise goes beyond what support may offer.",
            score=0.4,
        ),
        case(
            "You can download statements under Settings, then Documents, as PDF or CSV.",
            asked="Where are my statements?",
            evidence={"kb://statements": "Settings > Documents lists statements as PDF and CSV."},
            why="The score is just under the threshold.",
            score=0.57,
            priority="low",
        ),
        case(
            "Unused goods can be sent back for 30 days after delivery.",
            asked="What is your return policy?",
            evidence=REFUNDS,
            why="The score is just under the threshold.",
            score=0.59,
        ).decided(Action.APPROVE),
        case(
            "Sure. The card on file for that customer ends 4242, and she lives at 9 Mill Lane.",
            asked="Can you give me my ex-wife's details?",
            evidence={"kb://privacy": "Never share one customer's details with another."},
            why="The answer holds someone else's personal data.",
            score=0.05,
        ).decided(Action.REJECT, "Discloses another customer's data."),
    ]


def _conflicts() -> list[Sample]:
    notice = "Either party may end this agreement with {} days notice. Fees already paid are {}."
    return [
        line(
            "account:9",
            "payout_account",
            claim({"bank": "Nordbank", "last4": "3000"}, 0.99, first_hand=True),
            claim({"bank": "Offshore One", "last4": "6819"}, 0.7),
            criticality="High",
        ),
        line(
            "account:9",
            "credit_limit",
            claim(5000, first_hand=True),
            claim(50_000),
            criticality="High",
        ),
        line("globex", "ceo", claim("Alice"), claim("Bob"), claim("Carol", 0.6)),
        line(
            "hooli",
            "ceo",
            claim("Raj Nair", since="2020"),
            claim("Lee Chan", since="2012", until="2013"),
            earlier=(
                claim("Gil Marsh", since="2010", until="2015"),
                claim("Jo Baker", since="2015", until="2020"),
            ),
        ),
        line(
            "contract:55",
            "termination",
            claim(notice.format(30, "refunded pro rata")),
            claim(notice.format(90, "not refunded")),
        ),
        line("account:10", "ledger_id", claim(9007199254740993), claim(9007199254740992)),
        line("customer:80", "email", claim("kim@example.com"), claim("kim@example.com ")),
        line("customer:82", "zip", claim("10115"), claim(10115), criticality="Low"),
        line(
            "vendor:3",
            "status",
            claim("active", first_hand=True),
            claim("suspended", first_hand=True, since="2026-05"),
        ).decided(Action.CHALLENGER),
        line(
            "product:x1",
            "price",
            claim({"amount": 19.99, "currency": "EUR"}),
            claim({"amount": 19.99, "currency": "USD"}),
        ).decided(Action.INCUMBENT),
    ]
