"""The upload in a real browser, with a real worker."""

from playwright.sync_api import expect


def test_a_large_korean_file_from_upload_to_deletion(page, assert_accessible):
    rows = "".join(f"질문 {n};{'환불은 삼십 일 걸립니다. ' * 40}{n};환불\n" for n in range(6000))
    content = f"물음;대답;태그\n{rows}".encode("cp949")
    page.goto("/datasets/new/")
    page.get_by_label("File").set_input_files(
        {"name": "삼월 답변.csv", "mimeType": "text/csv", "buffer": content}
    )
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#reading [role=alert]")).to_contain_text("encoding")
    page.get_by_label("Encoding").select_option("cp949")
    expect(page.locator("#id_column_output")).to_have_value("대답")
    expect(page.locator(".sample")).to_contain_text("환불은 삼십 일")
    assert_accessible(page)

    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("heading", name="삼월 답변")).to_be_visible()
    page.get_by_text("Show more").click()
    expect(page.locator(".cases tbody tr")).to_have_count(101)
    page.get_by_label("Search the cases").fill("질문 5999")
    page.keyboard.press("Enter")
    expect(page.locator(".cases tbody")).to_contain_text("환불은")
    expect(page.locator(".cases tbody tr")).to_have_count(1)
    assert_accessible(page)

    page.locator("summary", has_text="Version 1").click()
    page.get_by_role("link", name="Delete this version").click()
    page.get_by_role("button", name="Delete this version").click()
    expect(page.get_by_text("“삼월 답변@1” was deleted.")).to_be_visible()
