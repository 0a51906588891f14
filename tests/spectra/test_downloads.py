"""Downloads from CDMS and JPL, against a server on the loopback address."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sklearn_astrochem.cli import main
from sklearn_astrochem.spectra import download_lines, downloads, line_list

HC3N = "C#CC#N"


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serve each path's list of replies in turn: a status, a body, and the length that is announced."""
    replies, asked = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            queue = replies.get(self.path, [(404, b"Not found", 9)])
            status, body, length = queue.pop(0) if len(queue) > 1 else queue[0]
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{running.server_port}"
        monkeypatch.setattr(downloads, "SERVERS", {"CDMS": f"{address}/cdms/", "JPL": f"{address}/jpl/"})
        monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)
        monkeypatch.setenv("SKLEARN_ASTROCHEM_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield replies, asked
        running.shutdown()


@pytest.fixture
def whole(data_file):
    def reply(name="c051501_HC3N_v_0"):
        body = data_file(f"cat/{name}.cat").read_bytes()
        return 200, body, len(body)

    return reply


def reference(smiles=HC3N):
    return line_list(smiles, (72, 120))["reference"][0]


def test_downloads_are_then_used_by_default(server, whole):
    replies, asked = server
    replies |= {"/cdms/c051501.cat": [whole()], "/jpl/c046010.cat": [whole("c046010_NS")]}
    assert "Splatalogue" in reference()
    assert not asked
    assert main(["download", "HC3N", "046010"]) == 0
    assert (reference(), reference("[N]=S"), len(asked)) == ("CDMS 51501", "JPL 46010", 2)


def test_a_busy_server_and_an_interruption_are_tried_again(server, whole):
    _, body, length = whole()
    server[0]["/cdms/c051501.cat"] = [(503, b"", 0), (200, body[:810], length), whole()]
    assert download_lines([51501])[0].read_bytes() == body


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda body: (404, b"", 0), "no such tag"),
        (lambda body: (200, b"<html>Sorry</html>", 18), "web page"),
        (lambda body: (200, body[:810], len(body)), "Incomplete"),
        (lambda body: (200, body[:830], 830), "cut short"),
    ],
)
def test_a_failure_keeps_earlier_downloads_and_the_other_tags(server, whole, tmp_path, reply, cause):
    body = whole()[1]
    server[0].update({"/cdms/c051501.cat": [whole(), reply(body)], "/cdms/c060503.cat": [whole("c060503_OCS_v_0")]})
    (path,) = download_lines([51501])
    with pytest.raises(OSError, match=f"(?s)Downloaded 1 of 2.*51501.*{cause}"):
        download_lines([51501, 60503])
    assert (path.read_bytes(), reference("O=C=S")) == (body, "CDMS 60503")
    assert len(list((tmp_path / "lines").iterdir())) == 4


def test_a_damaged_packed_copy_is_made_again(server, whole):
    server[0]["/cdms/c051501.cat"] = [whole()]
    download_lines([51501])[0].with_suffix(".npz").write_bytes(b"")
    downloads._lines_in.cache_clear()
    assert reference() == "CDMS 51501"


@pytest.mark.parametrize(
    ("wanted", "cause"), [(51503, "no ground state"), (999999, "not in our copy"), ("CH3(CH2)9CN", "Neither")]
)
def test_what_cannot_be_used_is_refused_before_any_request(server, wanted, cause):
    with pytest.raises(ValueError, match=cause):
        download_lines([51501, wanted])
    assert not server[1]
