import socket

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from calibration.errors import InputError
from pipeline.console.address import TOKEN_VARIABLE, Address
from pipeline.console.guard import Guard


def client(token="", host="127.0.0.1:8642"):
    """In this process: it opens no socket."""
    return TestClient(Guard(PlainTextResponse("done"), token, 8642), f"http://{host}")


def test_only_the_consoles_own_page_can_give_an_order():
    own = {"origin": "http://127.0.0.1:8642", "sec-fetch-site": "same-origin"}
    assert client().post("/api/order", json={}, headers=own).text == "done"
    for other in ({"origin": "http://127.0.0.1:9000"}, {"origin": "null"}, {"sec-fetch-site": "same-site"}):
        assert client().post("/api/order", json={}, headers=other).status_code == 403
    assert client().post("/api/order", content="{}", headers={"content-type": "text/plain"}).status_code == 403
    assert client(host="elsewhere.test:8642").get("/api/status").status_code == 403
    assert "frame-ancestors 'none'" in client(host="localhost:9000").get("/").headers["content-security-policy"]


def test_a_request_that_is_long_or_of_no_stated_length_is_refused_unread():
    json = {"content-type": "application/json"}
    assert client().post("/api/rule", content=b" " * (1 << 16), headers=json).text == "done"
    for body in (b" " * ((1 << 16) + 1), iter([b"{}"])):
        assert client().post("/api/rule", content=body, headers=json).status_code == 413


def test_beyond_loopback_the_link_lets_a_browser_in_and_nothing_else_does():
    tablet = client("t" * 22, "vehicle.test:8642")
    assert [tablet.get(path).status_code for path in ("/", "/api/status", "/?token=é")] == [401] * 3
    assert str(tablet.get(f"/?token={'t' * 22}").url) == "http://vehicle.test:8642/"
    assert tablet.post("/api/order", json={}).text == "done"


def test_only_an_address_beyond_loopback_has_a_token(monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    local, shared = Address("127.0.0.1", 0), Address("0.0.0.0", 0)
    with local.socket, shared.socket:
        assert local.links() == [f"http://127.0.0.1:{local.port}/"]
        assert len(shared.token) > 20
        assert {link.rpartition("/")[2] for link in shared.links()} == {f"?token={shared.token}"}
    monkeypatch.setenv(TOKEN_VARIABLE, "1234")
    with pytest.raises(InputError, match="16 or more"):
        Address("0.0.0.0", 0)


def test_a_port_that_is_taken_gives_way_to_a_free_one():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = Address("127.0.0.1", port := taken.getsockname()[1])
        with address.socket:
            assert address.port != port
