"""The page, the report and /docs in a real browser, which may reach only the service."""

import json

import pytest
from playwright.sync_api import expect

from rowkin_store import tables
from tests.browser import browsing
from tests.servers import Stack
from tests.support import one_cloud

HOSTILE = "<img src=x onerror=alert(1)>$a$"


def test_from_a_dropped_file_to_the_report_with_a_key(tmp_path, blobs):
    file = tmp_path / "shop.csv"
    with_markup = blobs.assign(c0=blobs["c0"].astype(str) + "</li><script>alert(2)</script>")
    with_markup.rename(columns={"x0": HOSTILE}).to_csv(file, index=False)
    with Stack(tmp_path) as stack, browsing(stack.url) as page:
        key = stack.command("keys", "create", "--workspace", "shop")
        page.goto(stack.url)
        page.set_input_files("#file", file)
        expect(page.get_by_role("alert")).to_contain_text("valid key")
        page.fill("#key", key)
        page.set_input_files("#file", file)
        expect(page.locator("#columns")).to_contain_text(HOSTILE)
        page.get_by_label("truth").select_option("describe only")
        page.click("#start")
        expect(page.locator("#verdict")).to_contain_text("3 groups", timeout=120_000)
        with page.expect_download() as download:
            page.click("#labels")
        assert len(download.value.path().read_text().splitlines()) == 241
        with page.context.expect_page(timeout=60_000) as opened:
            page.click("#report")
        report = opened.value
        expect(report.locator("h1")).to_have_text("The rows fall into 3 groups")
        expect(report.locator(".card")).to_have_count(3)
        expect(report.locator("body")).to_contain_text(HOSTILE)
        report.wait_for_load_state()
        assert report.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
        # A short list forms no curves over k, so the evidence stands in their place.
        expect(report.get_by_alt_text("Index curves over k")).to_have_count(0)
        expect(report.locator("body")).to_contain_text("The evidence for each number of groups")


@pytest.mark.parametrize(
    ("spec", "image"),
    [
        ({"kind": "cluster", "algorithm": {"name": "hierarchical"}, "k": 3}, "The hierarchy"),
        ({"kind": "cluster", "algorithm": {"name": "rock"}, "k": 3}, "The hierarchy"),
        ({"kind": "cluster", "algorithm": {"name": "pretopomd"}}, "The hierarchy"),
        ({"kind": "validate", "labels": ["truth", "c0"]}, "Silhouettes by cluster"),
        ({"kind": "sweep", "features": {"include": ["c0"]}}, "A map of the rows by cluster"),
        ({"kind": "sweep", "algorithms": [{"name": "kmeans"}], "k": {"max": 4}}, "Index curves over k"),
        ({"kind": "explore"}, "The iVAT image"),
    ],
    ids=["tree", "rock", "pretopomd", "validate", "no groups", "curves", "explore"],
)
def test_each_kind_of_report_draws(embedded, blobs, spec, image):
    job = embedded.client.run(embedded.upload(blobs), **spec)
    with browsing(embedded.url) as page:
        page.goto(f"{embedded.url}/v1/jobs/{job['id']}/report")
        assert page.get_by_alt_text(image).evaluate("image => image.naturalWidth") > 0


def test_the_page_and_the_report_show_one_clouds_cuts_and_their_evidence(embedded, tmp_path):
    one_cloud().to_csv(tmp_path / "cloud.csv", index=False)
    evidence = [{"k": 2, "support": 0.25, "algorithm": "kmeans"}, {"k": 3, "support": 0.75, "algorithm": "mixture"}]

    def store_known_evidence(route):
        job = route.fetch().json()
        result = job["result"]
        others = [one for one in result["candidates"] if one["clustering_id"] != result["best"]["clustering_id"]]
        left_out = others[2:]
        result |= {"evidence": evidence, "candidates": [one for one in result["candidates"] if one not in left_out]}
        with embedded.store() as store, store.database.writing() as connection:
            connection.execute(tables.jobs.update().filter_by(id=job["id"]).values(result=json.dumps(result)))
        route.continue_()

    with browsing(embedded.url) as page:
        page.route("**/v1/jobs/*", store_known_evidence)
        page.goto(embedded.url)
        page.set_input_files("#file", tmp_path / "cloud.csv")
        page.click("#start")
        expect(page.locator("#verdict")).to_contain_text("One cloud, cut into", timeout=120_000)
        expect(page.locator("#labels")).to_be_visible()
        with page.context.expect_page(timeout=60_000) as opened:
            page.click("#report")
        report = opened.value
        for shown, rows in ((page, "#supports tr"), (report, ".evidence tbody tr")):
            expect(shown.locator("body")).to_contain_text("cuts through one cloud")
            expect(shown.get_by_role("heading", name="How well each number of groups cuts the cloud")).to_be_visible()
            expect(shown.locator(rows)).to_have_text(["225%kmeans", "375%mixture"])
        expect(report.get_by_alt_text("Index curves over k")).to_have_count(0)
        expect(report.locator("h2:text-is('Candidates') ~ div tbody tr")).to_have_count(3)
        assert json.loads(report.locator("pre").inner_text())["kind"] == "cluster"


def test_the_page_comes_back_when_it_is_told_to(embedded, blobs, tmp_path):
    blobs.to_csv(tmp_path / "shop.csv", index=False)
    refusals = [(503, {}), (429, {"Retry-After": "3600"}), (429, {"Retry-After": "1"}), (503, {"Retry-After": "0"})]

    def refuse_at_first(route):
        if not refusals:
            return route.continue_()
        status, headers = refusals.pop(0)
        return route.fulfill(status=status, headers=headers)

    with browsing(embedded.url) as page:
        page.route("**/v1/datasets?*", refuse_at_first)
        page.goto(embedded.url)
        for status in ("503", "429"):
            page.set_input_files("#file", tmp_path / "shop.csv")
            expect(page.get_by_role("alert")).to_contain_text(status)
        page.set_input_files("#file", tmp_path / "shop.csv")
        expect(page.locator("#name")).to_have_text("shop: 240 rows", timeout=60_000)
        assert refusals == []


def test_the_api_docs_work_offline(embedded):
    with browsing(embedded.url) as page:
        page.goto(f"{embedded.url}/docs")
        expect(page.get_by_text("Upload Dataset")).to_be_visible()
