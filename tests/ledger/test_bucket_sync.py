"""Two machines, which differ in their caches, on a file:// bucket. tests/cluster has S3."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from commands import wait_for
from scripted_plans import play, scripted, searching
from support import RATES, TINY

import sdsp
from sdsp.files import check_url
from sdsp.ledger import lease
from sdsp.ledger.bucket import Bucket, BucketError
from sdsp.ledger.bucket_sync import SyncedBucket
from sdsp.ledger.lease import Lease

SPEC = TINY | RATES | {"search.trials": 8, "search.prune_after": 2}


@pytest.fixture
def url(tmp_path):
    return (tmp_path / "my bucket").as_uri()


@pytest.fixture
def on(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.1)

    def move_to(machine):
        monkeypatch.setenv("SDSP_CACHE_DIR", str(tmp_path / machine))

    move_to("head")
    return move_to


def sweep(url, spec=SPEC, **options):
    with searching(url, spec) as plan:
        return play(plan, **options)


def files_in(folder):
    found = (p for part in ("plans", "trials") for p in (folder / part).rglob("*") if p.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in found}


def test_another_machine_reads_resumes_and_hands_back(url, on, tmp_path):
    sweep(url, trials=3)
    on("laptop")
    assert len(sdsp.status(url).records) == 3
    on("new head")
    assert sweep(url).trained_now == 5
    for machine in ("laptop", "head"):
        on(machine)
        assert files_in(sdsp.status(url).ledger.folder) == files_in(tmp_path / "my bucket")
    assert sweep(url).trained_now == 0
    assert len(list(tmp_path.glob("my bucket/trials/*/model/model.json"))) == 1


def test_a_model_is_trained_into_a_bucket_and_loaded_from_it(url, on):
    trained = sdsp.train(TINY, out=url, progress=False)
    on("laptop")
    assert sdsp.load(url).config == trained.config
    assert sdsp.report(url).path.exists()


@pytest.mark.slow
def test_a_live_launch_shows_as_running_and_refuses_another(url, on):
    with searching(url, SPEC) as plan:
        assert plan.has_work() and plan.receive(plan.start().number, next(scripted([0.6, 0.7])))
        on("laptop")
        wait_for(lambda: sdsp.status(url).counts["running"])
        with pytest.raises(sdsp.InputError, match="Another launch is using file:"):
            sweep(url)
    assert sdsp.status(url).counts["interrupted"] == 1


@pytest.mark.parametrize("clock_ahead", [0, 9999])
def test_a_dead_heads_lease_runs_out(url, on, monkeypatch, clock_ahead):
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0.3)
    Lease("a dead head", time.time() + clock_ahead).write(Bucket(url))
    assert sweep(url).trained_now == 8


def test_of_two_heads_that_start_together_one_is_refused(url, on, monkeypatch):
    heads, write = [], Bucket.write
    for machine in ("head", "other head"):
        on(machine)
        heads.append(SyncedBucket(url))
    both_write, both_know = threading.Barrier(2), threading.Barrier(2)

    def write_together(self, path, content):
        with suppress(threading.BrokenBarrierError):
            both_write.wait(0.3)
        write(self, path, content)

    def starts(head):
        with ExitStack() as launch:
            try:
                launch.enter_context(head.writing())
                return "started"
            except sdsp.InputError as refusal:
                return str(refusal)
            finally:
                both_know.wait(30)

    monkeypatch.setattr(Bucket, "write", write_together)
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(starts, heads)) == [f"Another launch is using {url}.", "started"]


def test_a_launch_that_comes_and_goes_during_a_takeover_is_not_missed(url, on, monkeypatch):
    sweep(url, trials=1)
    pull, meanwhile = SyncedBucket._pull, [lambda: (on("head"), sweep(url, trials=2))]

    def slow_pull(self, checkpoints):
        stored = pull(self, checkpoints)
        if checkpoints and meanwhile:
            meanwhile.pop()()
        return stored

    monkeypatch.setattr(SyncedBucket, "_pull", slow_pull)
    on("new head")
    assert sweep(url).trained_now == 5


def test_a_dead_heads_claim_runs_out(url, on, tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0.3)
    Bucket(url).write("claims/dead", b"")
    with SyncedBucket(url).writing():
        assert not list(tmp_path.glob("my bucket/claims/*"))


def test_a_launch_whose_place_was_taken_stops_and_sends_nothing_more(
    url, on, tmp_path, monkeypatch
):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 99)
    with pytest.raises(sdsp.SdspError, match="taken over"), searching(url, SPEC) as plan:
        Lease("a new head", time.time()).write(Bucket(url))
        before = files_in(tmp_path / "my bucket")
        play(plan)
    assert files_in(tmp_path / "my bucket") == before
    assert Lease.of(Bucket(url)).holder == "a new head"


def test_an_outage_loses_nothing(url, on, monkeypatch):
    def down(*_):
        raise BucketError("down")

    with pytest.raises(sdsp.SdspError, match="only in"), ExitStack() as launch:
        outage = launch.enter_context(monkeypatch.context())
        plan = launch.enter_context(searching(url, SPEC))
        outage.setattr(Bucket, "write", down)
        play(plan)
    assert sweep(url).trained_now == 0
    on("laptop")
    assert sdsp.status(url).records == plan.trials


def test_whenever_the_head_dies_the_bucket_resumes(url, on, tmp_path, monkeypatch):
    moments = []

    def watched(change):
        def change_and_look(self, path, *content):
            change(self, path, *content)
            if not path.startswith(("lease.json", "claims/")):
                moments.append(files_in(tmp_path / "my bucket"))

        return change_and_look

    with monkeypatch.context() as watching:
        for name in ("write", "delete"):
            watching.setattr(Bucket, name, watched(getattr(Bucket, name)))
        sweep(url)
    assert len(moments) > 16
    for number, files in enumerate(moments):
        folder = tmp_path / str(number)
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        assert len(sweep(folder).trials) == 8
        assert (sdsp.status(folder).model_folder / "model.json").exists()


def test_a_folder_copied_into_a_bucket_opens_and_an_emptied_one_starts_over(url, on, tmp_path):
    sweep(tmp_path / "my bucket")
    assert sweep(url).trained_now == 0
    shutil.rmtree(tmp_path / "my bucket")
    assert sweep(url).trained_now == 8


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ("s3://key:hunter2@bucket/run", "Keep secrets out"),
        ("s3://key:hun/ter2@bucket/run", "Keep secrets out"),
        ("abfs://box@account/run?sv=1&sig=hunter2", "Keep secrets out"),
        ("ftp://a/b", "a path or a URL with s3://"),
        ("file://runs/a", "three slashes"),
    ],
)
def test_a_wrong_url_is_refused_before_anything_is_sent(wrong, message):
    with pytest.raises(sdsp.InputError, match=message) as refusal:
        check_url(wrong)
    assert "ter2" not in str(refusal.value)
