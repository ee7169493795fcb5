"""The status line: the daemon's health, its inbox, the queue and the rate."""

from textual.content import Content
from textual.widgets import Static

from hearsay_engine.service.presence import Health
from hearsay_engine.wording import listed, plain


class StatusLine(Static):
    def show(self, health: Health | None, trouble: str, queued: int, *, starting: bool) -> None:
        if trouble:
            text = f"✗ {trouble}"
        elif health and health.ready:
            arriving = f", {health.settling:,} arriving" * bool(health.settling)
            text = f"● daemon up · queue {queued:,}{arriving} · {health.per_minute}/min"
            text += f" · {listed(health.inboxes)}"
        elif health or starting:
            text = "… The daemon is starting."
        else:
            text = f"✗ The daemon is down: nothing is being scored ({queued:,} queued). Waiting for it."
        self.set_class(text.startswith("✗"), "-unwell")
        self.update(Content(plain(text)), layout=self.has_class("-unwell"))
