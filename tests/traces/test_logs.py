import pytest

from lutui import traces


def line(request="GET /a HTTP/1.1", who="192.0.2.1 - -", day=3, rest='200 15 "-" "curl, 8"'):
    return f'{who} [{day:02}/Mar/2025:09:00:07 +0000] "{request}" {rest}\n'


W3C = "#Version: 1.0\n#Fields: date c-ip cs-uri-stem sc-status\n2025-03-03 192.0.2.1 /a 200\n"


def test_columns_and_skipped_lines(keys, save):
    log = (
        line("GET /a?q=1 HTTP/1.1", rest="200 15")
        + line("POST /b HTTP/2.0", "192.0.2.2 - Ann Lee")
        + "\n"
        + line("-", "192.0.2.3 - -")
        + line(who="example.org:443 192.0.2.1 - -")
    )
    assert keys(log) == ["/a", "/b", "/a"]
    assert keys(log, column="url") == ["/a?q=1", "/b", "/a"]
    assert [key[-1] for key in keys(log, column="client")] == list("121")
    _, report = traces.read_with_report(save(log))
    assert report.skipped == {"blank": (1, 3), "with no request logged": (1, 4)}


@pytest.mark.parametrize(
    ("odd", "expected"),
    [
        (line("GET /My Holiday.jpg?w=1 HTTP/1.1"), ["/My Holiday.jpg"]),
        (line(r"GET /say\"x\\ HTTP/1.1"), [r"/say\"x\\"]),
        (line("GET  /b HTTP/1.1"), ["/b"]),
        (line("GET /b"), ["/b"]),
        (line("OPTIONS * HTTP/1.0"), ["*"]),
        (line("GET http://example.org/b HTTP/1.1"), ["/b"]),
        (line("GET https://example.org:443?q HTTP/2.0"), ["/"]),
        (line("CONNECT example.org:443 HTTP/1.1"), ["example.org:443"]),
        (line(who='192.0.2.1 - ""'), ["/a"]),
        (line(who=r"192.0.2.1 - a\"b"), ["/a"]),
        (line(r"\x16\x03\x01"), []),
        (line("HELP me"), []),
        (line("", rest='400 0 "GET /b HTTP/1.1" "-"'), []),
        (line()[:52], []),
    ],
)
def test_odd_lines(keys, odd, expected):
    assert keys(line() + odd) == ["/a", *expected]


@pytest.mark.parametrize(
    "log",
    [
        "Mar  3 09:00:07 web1 nginx: " + line(),
        "web-1  | " + line(),
        line(who="198.51.100.1, 10.0.0.1, 192.0.2.1 - -"),
        "starting\nlistening\n" + line(),
        '[2025-03-03T09:00:07.310Z] "GET /a HTTP/1.1" 200 - 0 15\n',
        'lb haproxy[1]: 192.0.2.1:80 [03/Mar/2025:09:00:07.655] in web/1 200 "GET /a HTTP/1.1"\n',
        W3C,
        W3C.replace("-stem", "").replace("/a", "http://example.org/a?q=1"),
        W3C.replace(" 192.0.2.1 /a ", "\t192.0.2.1\t/a\t"),
    ],
)
def test_other_layouts(keys, log):
    assert keys(log * 2) == ["/a", "/a"]


@pytest.mark.parametrize(
    "log",
    [
        '<190>1 2025-03-03T09:00:07Z web1 nginx - - [meta id="1"] ' + line(),
        "<190>1 2025-03-03T09:00:07Z web1 nginx 77 - - " + line(),
        '"' + line().strip() + '"\n',
        '"' + line().strip().replace('"', '""') + '"\n',
        '"example.org" ' + line(),
        '[03/Mar/2025:09:00:07 +0000] 192.0.2.1 TLSv1.3 AES "GET /a HTTP/1.1" 15\n',
        'Mar  3 09:00:07 web1 httpd: [03/Mar/2025:09:00:07 +0000] 192.0.2.1 "GET /a HTTP/1.1"\n',
        "#Fields: c-ip cs(User-Agent) cs-method cs-uri-stem\n192.0.2.1\tBig Browser\tGET\t/a\n",
        "#Fields: c-ip cs(User-Agent) cs-method cs-uri-stem\n192.0.2.1\t\tGET\t/a\n",
        '#Fields: c-ip cs(User-Agent) cs-method cs-uri-stem\n192.0.2.1 "Big Browser" GET /a\n',
    ],
)
def test_each_column_is_found_whatever_surrounds_it(keys, log):
    assert keys(log * 2, column=["client", "method", "path"]) == ["192.0.2.1,GET,/a"] * 2


@pytest.mark.parametrize("client", ["2001:db8::1", "::1", "2001:db8:0:1:2:3:4:5"])
def test_a_time_is_no_address(keys, client):
    log = f'[03/Mar/2025:09:00:07 +0000] {client} TLSv1.3 AES "GET /a HTTP/1.1" 15\n'
    assert keys(log, column="client") == [client]


@pytest.mark.parametrize(
    ("log", "target"),
    [
        (line(who="example.org 192.0.2.1 - -"), "example.org/a"),
        (line(who="example.org:443 192.0.2.1 - Ann Lee"), "example.org/a"),
        (line("GET https://example.org/a HTTP/2.0", "example.org ::1 - -"), "example.org/a"),
        ("Mar  3 09:00:07 web1 nginx: " + line(who="localhost 192.0.2.1 - -"), "localhost/a"),
        ("Mar  3 09:00:07 web1 nginx: " + line(), "/a"),
        (line(who="192.0.2.1 - Ann Lee"), "/a"),
    ],
)
def test_a_target_has_its_virtual_host(keys, log, target):
    assert keys(log, column="target") == [target]


@pytest.mark.parametrize("host", ["lb", "198.51.100.7"])
def test_the_client_in_haproxys_log(keys, host):
    log = (
        f"Mar  3 09:00:07 {host} haproxy[1]: 192.0.2.1:5080 [03/Mar/2025:09:00:07.655] in web/1 "
        '0/0/1/2/3 200 15 - - ---- 1/1/0/0/0 0/0 "GET https://example.org/a?q HTTP/2.0"\n'
    )
    assert keys(log, column=["client", "method", "url"]) == ["192.0.2.1,GET,/a?q"]
    assert keys(log, column="target") == ["https://example.org/a?q"]


def test_a_target_with_no_host_is_pointed_out(save):
    log = save(line(rest="200 15 host=example.org"))
    assert "no host" in traces.read_with_report(log, column="target")[1].warnings[0]


def test_the_fields_of_a_w3c_log(keys):
    log = "#Fields: cs-uri-stem cs-uri-query s-port\n/a q=1 80\n/b - 443\n"
    assert keys(log, column="url") == ["/a?q=1", "/b"]
    assert keys(log, column="s-port") == ["80", "443"]


def test_w3c_fields_may_not_change(refusal):
    assert "line 5: the log's fields change" in refusal(W3C + W3C.replace("c-ip ", ""))


def test_logs_joined_newest_first_are_pointed_out(save, small_chunks):
    old, new = line(day=2) * 100, line(day=3) * 100
    assert not traces.read_with_report(save(old + new))[1].warnings
    (warning,) = traces.read_with_report(save(new + old + new + old))[1].warnings
    assert "time has gone back by line 101" in warning
