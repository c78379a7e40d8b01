def test_smoke(page, site, assert_accessible):
    for n in ["people", "tokens", "password"]:
        page.goto(f"/accounts/{n}/")
        page.screenshot(path=f"/tmp/site-{n}.png")
        assert_accessible(page)
    print(site.log)


def test_after(client_as):
    import asyncio

    asyncio.run(asyncio.sleep(0))
    assert client_as("viewer").get("/accounts/tokens/").status_code == 200
