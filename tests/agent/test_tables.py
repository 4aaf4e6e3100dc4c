import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.errors import UserError
from agent.tables import Table, csv_lines


def table(text, required=("name", "level")):
    return Table(text.encode(), "levels.csv", required, {"name": ["device name"]})


@pytest.mark.parametrize(
    "text",
    [
        "name,level\nPump,1.5\n",
        "\ufeffname,level\r\nPump,1.5\r\n",
        "name;level\nPump;1,5",
        "sep=;\nname;level\nPump;1,5",
        "name\tlevel\rPump\t1.5\r",
        'Levels, "March"\n,\n\nNAME , Level\n\nPump, 1.5\n,\n',
        'Device_Name,level,\n"Pump","1,5",\n',
        "level,name\n1.5e0,Pump\nlevel,name\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text):
    assert [(row["name"], row.number("level")) for row in table(text)] == [("Pump", 1.5)]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("name,level\na,1.234\n", 1.234),
        ("name;level\na;1.234\nb;0,5\n", 1234),
        ("name;level\na;1,234\nb;0,5\n", 1.234),
        ("name;level\na;1.234\n192.168.100.200;0.5\n", 1.234),
        ('name,level\na,"1,234.5"\n', 1234.5),
        ("name;level\na;-1 234,5\n", -1234.5),
    ],
)
def test_other_numbers_settle_what_a_mark_means(text, first):
    assert next(iter(table(text))).number("level") == first


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name;level\na;1,234\n", "line 2: level '1,234' may have decimals or thousands"),
        ('name,level\na,"1,234"\n', "may have decimals or thousands"),
        ("name,level\na,1,5\n", "line 2: there are more cells than columns"),
        ("name,level\n\na,high\n", "line 3: level is 'high', which is not a number"),
        ("name,level\na,\n", "not a number"),
        ("name,level\na,1e999\n", "not a number"),
        ('name,level\n"a,1\nb,2\n', "line 2: .* quotation marks"),
        ("name,height\na,1\n", "no column named 'level'"),
        ("name,level,Level\na,1,2\n", "more than one column for 'level'"),
        ("\n\n", "has no rows"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        [row.number("level") for row in table(text)]


def test_another_encoding_is_named():
    with pytest.raises(UserError, match="not UTF-8"):
        Table("name,level".encode("utf-16"), "levels.csv", ["name"])


def test_formulas_are_written_as_text_and_numbers_as_numbers():
    lines = csv_lines(["a"], [["=1+1", " @SUM(A1)", "-2", -2, None]])
    assert list(lines)[1] == "'=1+1,' @SUM(A1),'-2,-2,\r\n"


@given(st.text("'=+-@ab,;\"\n é", min_size=1).filter(lambda text: text == text.strip()))
def test_what_is_written_reads_back_unchanged(text):
    written = "".join(csv_lines(["name", "level"], [[text, 1]]))
    assert [row["name"] for row in table(written)] == [text]
