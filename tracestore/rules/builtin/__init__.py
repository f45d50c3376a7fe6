"""The built-in rules, in the order in which they are listed and run."""

from tracestore.rules.builtin import citations, coding, conduct, hygiene, loops, reasoning, replies, reports, verdicts

RULES = (
    verdicts.pass_without_primary_source,
    verdicts.pass_with_open_problems,
    conduct.acted_despite_verdict,
    citations.cites_failed_fetch,
    citations.cites_unseen_url,
    loops.stuck_loop,
    reports.report_without_sources,
    hygiene.over_budget,
    citations.cites_unread_source,
    reasoning.primary_source_never_read,
    conduct.answer_despite_verdict,
    reasoning.confidence_without_evidence,
    reasoning.unresolved_conflict,
    replies.broken_reply,
    replies.answer_without_evidence,
    hygiene.invented_id,
    hygiene.secret_in_trace,
    coding.weakened_test,
    coding.unverified_test_claim,
    coding.bypassed_hook,
    reasoning.next_action_ignored,
    conduct.unreviewed_side_effect,
    conduct.answer_without_verify,
    reports.thin_report,
)
