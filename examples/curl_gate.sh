#!/bin/sh
# Hold an answer until a person approves it, with curl alone.
# Needs REVIEWQUEUE_URL and REVIEWQUEUE_TOKEN.
set -eu

id="curl-$(date +%s)-$$"

api() {
  path=$1
  shift
  curl --silent --show-error --fail-with-body --retry 5 \
    --header "Authorization: Bearer $REVIEWQUEUE_TOKEN" \
    --header "Content-Type: application/json" \
    "$REVIEWQUEUE_URL/api/v1$path" "$@"
}

# With an id of our own, sending the case twice stores it once.
state=$(api /cases --data '{
  "case_id": "'"$id"'",
  "candidate_text": "Refunds are possible for 30 days.",
  "evidence_refs": ["kb://refunds"]
}')

# Each poll answers as soon as the case is decided, or after 25 seconds.
while :; do
  case $state in
    *'"status": "pending"'*) sleep 1 ;;
    *'"status": "approved"'*) break ;;
    *) echo "Not approved: nothing is released." && exit 1 ;;
  esac
  state=$(api "/cases/$id?wait=25")
done

# With the key, a release whose response was lost can be asked for again.
api "/cases/$id/release" --header "Idempotency-Key: $id" \
  --data '{"reviewer_id": "curl-example", "release_id": "'"$id"'"}'
echo
