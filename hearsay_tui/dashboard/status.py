"""The status line: the daemon's health, its inbox, the queue and the rate."""

from textual.content import Content
from textual.widgets import Static

from hearsay_engine.wording import counted, listed, plain
from hearsay_tui.dashboard.feed import Pulse


class StatusLine(Static):
    def show(self, pulse: Pulse, queued: int, *, starting: bool) -> None:
        health = pulse.health
        if pulse.trouble:
            text = f"✗ {pulse.trouble}"
        elif health and health.ready:
            arriving = f", {health.settling:,} arriving" if health.settling else ""
            text = f"● daemon up · queue {queued:,}{arriving} · {health.per_minute}/min"
            if health.live:
                behind = f", {health.behind_s:.0f} s behind" if health.behind_s else ""
                text += f" · {counted(health.live, 'live call')}{behind}"
            if health.others:
                text += f" · {counted(health.others, 'other file')}"
            text += f" · {listed(health.inboxes)}"
        elif pulse.service and not health:
            text = (
                f"✗ The service is down: nothing is being scored ({queued:,} queued). systemctl start hearsay"
            )
        elif health or starting:
            text = "… The daemon is starting."
        else:
            text = f"✗ The daemon is down: nothing is being scored ({queued:,} queued). Waiting for it."
        self.set_class(text.startswith("✗"), "-unwell")
        self.update(Content(plain(text)), layout=self.has_class("-unwell"))
