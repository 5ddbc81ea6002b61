import socket

import pytest

OFFER = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
TABLE = b"x\n1\n2\n9\n"


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_request_that_offers_http_2_keeps_its_body(embedded, is_chunked):
    for _ in range(2):  # The connection stays usable.
        reply = embedded.http.post("/v1/datasets", content=iter([TABLE]) if is_chunked else TABLE, headers=OFFER)
        assert reply.json()["rows"] == 3


@pytest.mark.parametrize(
    ("start", "status"), [(b"POST /v1/datasets", b" 201 "), (b"CONNECT localhost:1", b" 400 ")], ids=["POST", "CONNECT"]
)
def test_an_offer_that_arrives_in_one_piece_with_its_body(embedded, start, status):
    headers = b"Host: localhost\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: %d" % len(TABLE)
    with socket.create_connection(("127.0.0.1", embedded.http.base_url.port), timeout=60) as connection:
        connection.sendall(start + b" HTTP/1.1\r\n" + headers + b"\r\n\r\n" + TABLE)
        assert status in connection.recv(100)
