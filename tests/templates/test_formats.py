import pytest

from dagwright.core.schemas import Check, run_checks

GOOD = {
    "uri": "https://me:p%40ss@example.com:8443/a;b/?q=1&r=/?#top s3://lake file:///tmp/a mailto:ann@example.com "
    "urn:isbn:0451450523 HTTP://[2001:db8::1]:80 http://[v1.a:b]/ about:",
    "duration": "P1D PT36H P2W P1Y2M3DT4H5M6S PT1H30S PT0.5S P0,5D",
}
BAD = {
    "uri": "example.com/a //example.com /a 1a://b http://a:port/ http://a@b@c http://[1::2::3] http://[::1 "
    "http://a/%zz http://é.example a:b#c#d a:b\\c",
    "duration": "P PT P1DT 5m PT5m P1H PT1D P1D2Y P1W2D PT1.5H3M -P1D P٤D P1",
}


def refused(form, values):
    complaints = run_checks([Check({"format": form}, [value]) for value in values])
    return [value for value, (_, complaint) in zip(values, complaints, strict=True) if complaint]


@pytest.mark.parametrize("form", GOOD)
def test_a_format_takes_what_its_standard_allows_and_no_other_text(form):
    good = GOOD[form].split()
    bad = [*BAD[form].split(), "", f"{good[0]}\n", f"{good[0]} ", f"a://{'a:' * 100_000} ", f"P{'1' * 200_000}"]
    assert refused(form, [*good, None, 5, *bad]) == bad
