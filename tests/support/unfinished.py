"""A gRPC client that begins large messages and never ends them, as a stalled upload does."""

import socket
from collections import Counter
from select import select

import grpc
from h2.connection import H2Connection
from h2.events import ResponseReceived, TrailersReceived

_CODES = {code.value[0]: code.name for code in grpc.StatusCode}


def send_unfinished(address, method, count, length, metadata=()):
    """Send all but the last byte of `count` messages, as far as flow control allows.

    Return each call's code once the server has ended them all, and the most bytes that it had
    taken, at one time, of calls that were still open.
    """
    host, port = address.split(":")
    headers = {":method": "POST", ":scheme": "http", ":path": method, ":authority": address}
    headers |= {"content-type": "application/grpc", "te": "trailers", **dict(metadata)}
    peer, codes, most = H2Connection(), Counter(), 0
    peer.initiate_connection()
    sent = dict.fromkeys(range(1, 2 * count, 2), 0)
    for stream in sent:
        peer.send_headers(stream, headers.items())
        peer.send_data(stream, b"\0" + length.to_bytes(4, "big"))

    with socket.create_connection((host, int(port)), timeout=120) as connection:
        while sent:
            for stream in sent:
                window = min(peer.local_flow_control_window(stream), peer.max_outbound_frame_size)
                if (piece := min(window, length - 1 - sent[stream])) > 0:
                    peer.send_data(stream, bytes(piece))
                    sent[stream] += piece
            connection.sendall(outgoing := peer.data_to_send())
            most = max(most, sum(sent.values()))
            if outgoing and not select([connection], [], [], 0)[0]:
                continue
            incoming = connection.recv(2**16)
            assert incoming, "the server closed the connection"
            for event in peer.receive_data(incoming):
                if isinstance(event, ResponseReceived | TrailersReceived) and event.stream_ended:
                    codes[_CODES[int(dict(event.headers)[b"grpc-status"])]] += 1
                    del sent[event.stream_id]
    return codes, most
