"""What a command writes into a dataset's folder does not change the dataset."""

from folders import made
from helpers import photos


def test_a_sheet_is_no_photo_and_an_audits_table_holds_no_labels(augviz_command, tmp_path):
    made(tmp_path, {"w/a.png": photos()[0] // 32, "w/b.png": photos()[1]})
    before = augviz_command("describe", "w", "--json")
    given = "w", "--policy", "invert.json"
    assert augviz_command("audit", *given, "--draws", "2", "--csv", "w/audit.csv")[0] == 0
    assert augviz_command("preview", *given, "-o", "w/sheet.jpg")[0] == 0
    assert augviz_command("describe", "w", "--json") == before
