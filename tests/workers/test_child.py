"""What the compute process tells its supervisor while a kernel compiles."""

from rowkin_store.jobs import Event
from rowkin_workers.child import _SupervisorLink
from rowkin_workers.orders import Answer, Message


class RecordingParent:
    def __init__(self):
        self.has_message = False
        self.stages = []

    def receive(self, _):
        self.has_message = False

    def send(self, message):
        if message.event:
            self.stages.append(message.event.data["stage"])


def test_a_note_is_sent_only_while_an_order_waits_or_runs():
    parent = RecordingParent()
    link = _SupervisorLink(parent)
    link.repeat_progress(" while idle")
    parent.has_message = True
    link.repeat_progress(" behind the warm-up")
    link.next_order()
    link.repeat_progress(" before any progress")
    link.send(Message(event=Event("progress", {"fraction": 0.5, "stage": "fitting"})))
    link.repeat_progress(" and compiling")
    link.repeat_progress()
    link.send(Message(answer=Answer()))
    link.repeat_progress(" while idle again")
    assert parent.stages == [
        "starting behind the warm-up",
        "starting before any progress",
        "fitting",
        "fitting and compiling",
        "fitting",
    ]
