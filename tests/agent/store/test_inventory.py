import pytest

from agent.errors import UserError
from agent.store import inventory
from agent.store.inventory import Device

SAVED_BY_EXCEL = (
    "\ufeffPlant assets\r\n\r\nIP Address;DNP3 Address;Name;Role\r\n192.0.2.7;;RTU 7;RTU\r\n192.0.2.7;4;=Feeder;\r\n"
)


def load(db, text):
    return inventory.import_csv(db, text.encode(), "assets.csv", "ann")


def test_an_outstation_has_its_own_name_or_its_hosts(db):
    assert load(db, SAVED_BY_EXCEL) == 2
    names = inventory.names(db)
    assert [names.describe("192.0.2.7", 4), names.describe("192.0.2.7", 5), names.describe("192.0.2.8")] == [
        "=Feeder (192.0.2.7/4)",
        "RTU 7 (192.0.2.7/5)",
        "192.0.2.8",
    ]


def test_an_export_is_safe_in_a_spreadsheet_and_imports_unchanged(db):
    load(db, SAVED_BY_EXCEL)
    inventory.save(db, Device(ip="2001:DB8:0::/64", name="Büro", group="Office"), "ann")
    before, exported = inventory.devices(db), "".join(inventory.export_csv(db))
    assert "'=Feeder" in exported
    for device in before:
        inventory.remove(db, device.ip, device.address, "ann")
    assert inventory.devices(db) == []
    load(db, exported)
    assert inventory.devices(db) == before


def test_a_column_that_the_file_lacks_keeps_its_values(db):
    load(db, SAVED_BY_EXCEL)
    load(db, "name,ip\nRTU Seven,192.0.2.7\n")
    assert inventory.devices(db)[0] == Device(ip="192.0.2.7", name="RTU Seven", role="RTU")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("192.0.2.300,B,", "line 3: '192.0.2.300' is not an IP address"),
        ("192.0.2.1,B,", "line 3: 192.0.2.1 is listed twice"),
        ("192.0.2.2,B,70000", "line 3: 70000 is not a DNP3 link address"),
        ("192.0.2.2," + "B" * 101, "at most 100 characters"),
    ],
)
def test_one_bad_row_imports_nothing(db, row, message):
    with pytest.raises(UserError, match=message):
        load(db, f"ip,name,link address\n192.0.2.1,A,\n{row}\n")
    assert inventory.devices(db) == []
