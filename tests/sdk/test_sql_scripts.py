"""Where a script's statements end, for the compiler and for the SQL runner alike."""

import pytest

from dagwright.sdk.sql_scripts import named_statements, split_script

TRIGGER = "CREATE TRIGGER t AFTER INSERT ON a BEGIN UPDATE b SET n = CASE WHEN 1 THEN NEW.end END; DELETE FROM c; END"
PROCEDURE = """CREATE PROCEDURE p() BEGIN
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;
    IF a THEN SELECT 1; END IF;
    CASE a WHEN 1 THEN SELECT 1; END CASE;
    inside: BEGIN WHILE b DO SELECT 2; END WHILE; END inside;
    SELECT 3; -- the last
END"""


@pytest.mark.parametrize(
    ("dialects", "statement"),
    [
        ("sqlite mysql", "SELECT ';', \";\", `;`, 'it''s;' /* ; */ -- ;\n, 1"),
        ("sqlite mysql", TRIGGER),
        ("sqlite mysql", "CREATE TABLE spans (begin DATE, end DATE)"),
        ("sqlite mysql", "SELECT begin FROM spans"),
        ("sqlite mysql", "SELECT * FROM spans ORDER BY begin DESC, end DESC"),
        ("sqlite mysql", "CREATE VIEW v AS SELECT begin, end FROM spans"),
        ("sqlite", "CREATE TRIGGER t AFTER INSERT ON a BEGIN UPDATE b SET end = 1; DELETE FROM c; END"),
        ("sqlite", "CREATE TRIGGER t AFTER INSERT ON a BEGIN UPDATE b SET start = end; DELETE FROM c; END"),
        ("sqlite", "CREATE VIEW v AS SELECT declare FROM a"),
        ("mysql", "CREATE PROCEDURE p() BEGIN work: LOOP LEAVE work; END LOOP; SELECT a FROM t ORDER BY end; END"),
        ("mysql", "CREATE TRIGGER t BEFORE INSERT ON a FOR EACH ROW IF 1 THEN BEGIN SET @a = 1; END; END IF"),
        ("oracle", "CREATE TRIGGER t AFTER INSERT ON a DECLARE n INT; BEGIN n := 1; END"),
        ("mssql", "CREATE PROCEDURE p AS BEGIN SELECT 1; SELECT 2 END"),
        ("mysql", PROCEDURE),
        ("mysql", r"SELECT 'it\'s;' # ;" + "\n, 1"),
        ("mysql", "/*!40101 SET NAMES utf8 */"),
        ("postgresql", "DO $body$ BEGIN PERFORM 1; END $body$"),
        ("postgresql", "CREATE RULE r AS ON INSERT TO a DO (DELETE FROM b; DELETE FROM c)"),
    ],
)
def test_a_statement_stays_whole_among_others(dialects, statement):
    for dialect in (*dialects.split(), None):
        found = split_script(f"SELECT 0;{statement};SELECT 9", dialect)
        assert [each.text for each in found] == ["SELECT 0", statement, "SELECT 9"]


def test_a_backslash_escapes_nothing_in_sqlite():
    found = split_script(r"SELECT 'C:\';SELECT 'D:\'", "sqlite")
    assert [each.text for each in found] == [r"SELECT 'C:\'", r"SELECT 'D:\'"]


def test_a_transaction_is_no_block():
    assert named_statements(["BEGIN; SELECT 1; END;"], None, None)[0] == ["BEGIN;", "SELECT 1;", "END;"]


def test_comments_stay_with_their_statements_and_are_none_themselves():
    script = "-- first\nSELECT 1; -- one\n\n-- second\nSELECT 2;;\n-- the end"
    assert named_statements([script], None, None)[0] == ["-- first\nSELECT 1; -- one", "-- second\nSELECT 2;"]


def test_a_script_stays_whole_if_it_has_a_jinja_block_or_is_not_to_be_split():
    loop = "{% for n in [1, 2] %}SELECT {{ n }}; {% endfor %}"
    assert named_statements([loop], None, None)[0] == [loop]
    assert named_statements(["SELECT 1; SELECT 2"], None, False)[0] == ["SELECT 1; SELECT 2"]


def test_positional_parameters_get_names():
    found = named_statements(["SELECT %s, '%s ?', ?, 7 %%size -- ?"], ["a", "b"], None)
    assert found == (["SELECT %(p1)s, '%s ?', :p2, 7 %%size -- ?"], {"p1": "a", "p2": "b"})
