from agent.outputs import notices
from tests.agent.store.records import incident


def test_cef_uses_the_standard_keys():
    message = notices.cef(notices.of_incident(incident(), new=True), "gw1").decode()
    assert message.startswith("<130>1 2026-03-01T12:00:00.000000+00:00 gw1 dnpwatch - alert - CEF:0|")
    assert "|1|Cold restart commanded|9|rt=1772366400000 " in message
    assert "cs1=T0816 cs1Label=technique src=192.0.2.1 dst=192.0.2.7 cn1=4 cn1Label=link_address cnt=1" in message


def test_cef_keeps_other_addresses_out_of_its_ipv4_keys():
    assert b" c6a2=2001:db8::1 " in notices.cef(notices.of_incident(incident(actor="2001:db8::1"), True), "gw1")
    assert b" src=" not in notices.cef(notices.of_incident(incident(actor="00:30:a7:00:00:01"), True), "gw1")


def test_a_suppressed_alert_and_a_summary_page_nobody():
    for notice in notices.of_incident(incident(suppression_id=1), new=True), notices.of_incident(incident(), new=False):
        assert notices.rfc5424(notice, "gw1").startswith(b"<134>")
