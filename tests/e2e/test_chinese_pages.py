"""No refusal, fault, reason or alert reaches a Chinese page in English."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.nests import ADA, sat
from trapnest import topics
from trapnest.bus import Bus
from trapnest.coded_text import coded
from trapnest.messages import Heartbeat
from trapnest.store.alerts import Alert, raise_alert
from trapnest.topics import Event

ENGLISH_WORD = re.compile("[A-Za-z]{2}")
TOO_LARGE = coded("message.too_large", "larger than {limit} bytes", limit=5)


def expect_chinese(locator, text):
    expect(locator).to_contain_text(text)
    assert not ENGLISH_WORD.search(locator.inner_text())


def test_a_refusal_names_its_field_and_its_reason_in_chinese(open_page):
    page = open_page("operations", language="zh")
    page.get_by_role("button", name="新建观察").click()
    page.fill("[name=start]", "1960-03-01T12:00")
    page.fill("[name=end]", "2026-03-01T20:00")
    page.get_by_role("button", name="保存").click()
    expect_chinese(page.get_by_role("alert"), "填写有误：年份必须在 1971 到 2199 之间")

    page.fill("[name=start]", "2026-03-02T12:00")
    page.get_by_role("button", name="保存").click()
    expect_chinese(page.get_by_role("alert"), "结束时间必须晚于开始时间")


def test_a_cameras_fault_is_in_the_language_of_the_page(record, open_page):
    fault = coded("camera.blank", "its picture is blank: no light, or a covered lens")
    heartbeat = Heartbeat(time=datetime.now(UTC), ok=False, detail=fault.text, detail_coded=fault)
    record(Event(topics.CAMERA_HEARTBEAT, "north", "cam1", heartbeat))
    expect_chinese(open_page("barn", language="zh").locator(".notice.bad small"), "镜头")
    expect(open_page("barn").locator(".notice.bad small")).to_have_text(fault.text)


def test_a_visits_reasons_are_in_chinese(record, open_page):
    reasons = [
        "She sat for about 35 minutes; a laying visit usually takes 2 hours.",
        "Eggs in sight before: unknown. After: 2.",
        "No band was read.",
    ]
    record(sat("v", 1, ADA, review=True, confidence=0.6, reasons=reasons))
    shown = open_page("review", language="zh").locator(".why")
    for text in ("35 分钟", "未知", "未读到脚环"):
        expect_chinese(shown, text)


def test_an_alert_and_the_fault_within_it_are_in_chinese(office, open_page):
    facts = {"barn": "一舍", "zone": "门口", "detail": TOO_LARGE.text, "detail_coded": TOO_LARGE.model_dump()}
    with office.database.transaction() as connection:
        raise_alert(connection, Alert("zone_model", "north/door", "Not guarded", facts))
        connection.execute("UPDATE alerts SET ended = now()")  # or the guard's job would end it at any moment
    page = open_page("alerts/ended", language="zh")
    expect_chinese(page.locator("tbody"), "模型无法识别。超过 5 字节")


def test_a_rejected_message_is_explained_in_chinese(mqtt_url, open_page):
    page = open_page("sensors", language="zh")
    with Bus(mqtt_url, "rfid") as bus:
        bus.reject("trapnest/v1/north/sensor/scales", TOO_LARGE)
        bus.receive(0)
        expect_chinese(page.locator(".rejection .notice"), "超过 5 字节")


@pytest.mark.parametrize(
    ("code", "values", "chinese"),
    [
        ("invalid_field", {"field": ["甲", "乙"], "reason": TOO_LARGE.model_dump()}, "甲、乙：超过 5 字节"),
        ("invalid_field", {"field": 1 / 3, "reason": [TOO_LARGE.model_dump(), None]}, "0.333：超过 5 字节、未知"),
        ("from.a_newer_barn", {}, "原始信息：“The English”"),
    ],
    ids=["nested", "a list", "an unknown code"],
)
def test_a_coded_sentence_is_worded_from_its_values(open_page, code, values, chinese):
    page = open_page("barn", language="zh")
    expect(page.get_by_role("link", name="n01").first).to_be_visible()
    script = "async (sentence) => (await import('/shell/coded-text.js')).codedText(sentence)"
    assert page.evaluate(script, {"text": "The English", "code": code, "values": values}) == chinese
