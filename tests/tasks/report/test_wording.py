import pytest

from cityrhythm.tasks.report.wording import change, clock, days, listed, number, percent, with_code


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (percent(0.001), "<1%"),
        (percent(0.999), ">99%"),
        (percent(1), "100%"),
        (percent(-0.25, signed=True), "−25%"),
        (percent(None), "–"),
        (number(0.00012345), "0.000123"),
        (number(12769.4), "12,769"),
        (change(0.16), "84% below"),
        (change(2.75), "2.8 times"),
        (clock(7.5), "07:30"),
        (listed("abc"), "a, b and c"),
        (days("2015-12-24", "2015-12-31"), "24–31 December 2015"),
        (days("2020-03-21", "2020-04-27"), "21 March to 27 April 2020"),
        (days("2019-12-31", "2020-01-01"), "31 December 2019 to 1 January 2020"),
        (with_code("Run `a <b>` & see."), "Run <code>a &lt;b&gt;</code> &amp; see."),
    ],
)
def test_values_read_as_a_person_would_write_them(written, expected):
    assert written == expected
