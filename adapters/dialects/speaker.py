"""One agent's side of a log whose messages have ids of their own."""

from __future__ import annotations

from dataclasses import replace

from tracestore.adapters.dialects.conversation import Conversation
from tracestore.sdk import Action, ActionKind, SessionDraft, Transcript, Usage


class Speaker(Conversation):
    """Keys text by its message, so that the runs of a resumed session can each be a file and still say the same."""

    def __init__(self, session: SessionDraft) -> None:
        super().__init__(session)
        self.keys: list[str] = []
        self._message: object = None
        self._ahead: tuple[str, Usage] | None = None

    def begin(self, message_id: object, time: object) -> None:
        self.begin_message(time)
        self._message = message_id

    def spend(self, key: str, usage: Usage) -> None:
        """Sets the usage of the message that was just written."""
        self.session.spend(key, replace(usage, step=self.first_key, inherited=self.inherited))

    def spend_ahead(self, key: str, usage: Usage) -> None:
        """Sets a usage that is logged before its response. It moves to the next step that is written."""
        self.session.spend(key, usage)
        self._ahead = key, usage

    def _text_key(self, kind: ActionKind, text: str) -> str:
        return self.session.key_for(self._message or text, kind)

    def _added(self, key: str, action: Action) -> str:
        if action.kind == "prompt":
            self.session.blind.discard("prompts")
        self.keys.append(key)
        if self._ahead:
            (response, usage), self._ahead = self._ahead, None
            self.session.spend(response, replace(usage, step=key))
        return super()._added(key, action)


class Speakers:
    """The agents of the sessions in one log. A subagent's task is often not logged, so each starts blind to prompts."""

    def __init__(self, out: Transcript) -> None:
        self._out = out
        self._known: dict[str, dict[str | None, Speaker]] = {}

    def of(self, session_id: str, subagent: str | None = None) -> Speaker:
        """The session's main agent, or a subagent. One that is named after the call that started it is linked to it."""
        # The subagent comes first, so that a prefix of the parent's id still names the parent alone.
        draft = self._out.session(f"agent-{subagent}.{session_id}" if subagent else session_id)
        team = self._known.setdefault(session_id, {})
        if subagent not in team:
            draft.blind.add("prompts")
            if subagent:
                draft.name, draft.parent = f"agent-{subagent}", self._out.identify(session_id)
                for caller in team.values():
                    if call := caller.session.get(subagent):
                        call.child, draft.parent = draft.id, caller.session.id
            team[subagent] = Speaker(draft)
        return team[subagent]
