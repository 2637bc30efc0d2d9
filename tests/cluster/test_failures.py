"""Whatever is killed, nothing is lost, corrupt or doubled."""

import pyarrow.parquet as pq
import pytest

from cluster.faults import RUN, freeze_in_a_checkpoint, kill_driver
from cluster.machines import until
from support.books import write_books

PROJECT = """
[project]
name = "my-encoders"
[project.entry-points."semcomp.encoders"]
my-tree = "mine:MyTree"
"""
MINE = """
from semcomp.registry import ENCODERS

class MyTree(ENCODERS.find("tree-lstm")):
    pass
"""


def test_a_run_with_a_plug_in_and_odd_arguments_outlives_a_node(laptop, machines, unbroken):
    """The plug-in is the recipe's own encoder under another name, so the run begins as the unbroken one does."""
    (laptop.disk / "project/src").mkdir(parents=True)
    (laptop.disk / "project/pyproject.toml").write_text(PROJECT)
    (laptop.disk / "project/src/mine.py").write_text(MINE)
    odd = 'a $HOME; `id` && \\ it\'s * "so" é'
    settings = ["--set", "encoder={name: my-tree, size: 24, dropout: 0.1}", "--set", f"description={odd}"]
    options = ["--plugin", "project", "--env", "SEMCOMP_SHARDS=s3://semcomp/kept"]
    job = laptop.submit(*RUN, out := "s3://semcomp/a b", *settings, options=options)
    workers = freeze_in_a_checkpoint(machines)
    machines["two"].power_off()
    try:
        workers[0].resume()
        result = job.result()
    finally:
        machines.start_nodes("two")
    assert "going on from the last checkpoint with 1 worker." in job.log
    # One worker draws other dropout masks than two, so only the steps before the loss are the same.
    curves, expected = laptop.curves(out), laptop.curves("s3://semcomp/unbroken")
    assert [point["step"] for point in curves] == [point["step"] for point in expected] and curves[:5] == expected[:5]
    assert result["test"]["phrase_accuracy"] == pytest.approx(unbroken["test"]["phrase_accuracy"], abs=0.03)
    recipe = laptop.python("json.loads(as_path('s3://semcomp/a b/run.json').read_bytes())['recipe']")
    assert recipe["description"] == odd and recipe["encoder"]["name"] == "my-tree"
    kept, beside = laptop.python("[as_path(f's3://semcomp/{name}').exists() for name in ('kept', 'a b/shards')]")
    assert kept and not beside


def test_the_driver_killed_during_a_sweep(laptop, machines):
    space = ["--set", "search=null", "--set", "search={train.learning_rate: {low: 0.001, high: 0.03, log: true}}"]
    command = ["sweep", "my recipe.yaml", "--out", "s3://semcomp/sweep", "--trials=5", *space]
    ledger = "json.loads(as_path('s3://semcomp/sweep/sweep.json').read_bytes())['trials']"
    job = laptop.submit(*command).wait_for("finished")
    kill_driver(machines)
    job.end()
    before = laptop.python(ledger)
    assert "running" in {trial["status"] for trial in before}
    result = laptop.submit(*command, "--resume").result()
    after = laptop.python(ledger)
    assert [trial["number"] for trial in after] == [0, 1, 2, 3, 4]
    assert {trial["status"] for trial in after} <= {"finished", "stopped"}
    for old, new in zip(before, after, strict=False):
        assert old["settings"] == new["settings"] if old["status"] == "running" else old == new
    assert laptop.python(f"semcomp.load({result['model']!r}).about['metrics']['test']") == result["test"]


def test_a_sweep_whose_trials_each_train_on_two_nodes(laptop):
    """The model is Skip-Thought, so its books and their shards come from the store too."""
    write_books(laptop.disk / "books", sentences=640)
    laptop.upload("books")
    small = ["words={frozen: false, size: 16}", "encoder.size=16", "task.size=16", "train.evaluate_every=null"]
    small += ["train.encoder_learning_rate=null", "train.schedule=constant"]
    recipe = ["books/skip-thought", "--source=s3://semcomp/books", "--vectors=none", *(f"--set={s}" for s in small)]
    # The first point that this seed draws is the one that learns, so the other is stopped.
    space = ["--set", "search=null", "--set", "search={train.learning_rate: [1.0e-6, 1.0e-7, 0.01]}"]
    command = ["sweep", *recipe, "--out", "s3://semcomp/teams", "--trials=2", "--workers=2", *space]
    result = laptop.submit(
        *command, "--set", "train.epochs=4", "--set", "train.checkpoint_every=3", "--no-test"
    ).result()
    assert result["winner"]["settings"] == {"train.learning_rate": 0.01} and "test" not in result
    assert result["dev"]["perplexity"] < 5
    assert sorted(trial["status"] for trial in result["trials"]) == ["finished", "stopped"]
    assert (
        laptop.python("json.loads(as_path('s3://semcomp/teams/trials/000/seed-0/run.json').read_bytes())['workers']")
        == 2
    )


def write_rows(path, count):
    path.write_text("id,text\n" + "".join(f"{n},the film {n} is {'not ' * (n % 3)}good\n" for n in range(count)))


def assert_each_row_once(folder, count):
    table = pq.read_table(folder)
    assert table["id"].to_pylist() == list(map(str, range(count))) and table["embedding"].null_count == 0


def test_the_driver_and_then_a_worker_killed_during_an_embedding_job(laptop, machines, unbroken):
    write_rows(laptop.disk / "rows.csv", 200_000)
    laptop.upload("rows.csv")
    command = ["embed", unbroken["model"], "s3://semcomp/rows.csv", "s3://semcomp/vectors"]
    parts = "{file.name: info.mtime_ns for file, info in as_path('s3://semcomp/vectors').listing().items()}"

    def more_than(count):
        laptop.python(f"import time\nwhile len({parts}) <= {count}: time.sleep(0.02)\n0")

    job = laptop.submit(*command)
    more_than(0)
    kill_driver(machines)
    job.end()
    until(lambda: not any(machines[name].processes("ray::MapWorker") for name in ("one", "two")))
    before = laptop.python(parts)
    assert 0 < len(before) < 20

    job = laptop.submit(*command)
    more_than(len(before))
    until(lambda: machines["one"].processes("ray::MapWorker"))[0].kill()
    assert job.result()["rows"] == 200_000
    assert before.items() <= laptop.python(parts).items()
    laptop.python("as_path('s3://semcomp/vectors').download(pathlib.Path('vectors'))")
    assert_each_row_once(laptop.disk / "vectors", 200_000)
    assert not laptop.python("as_path('s3://semcomp/.vectors.rows').exists()")


def test_a_full_disk_and_then_a_kill_during_an_embedding_job_on_one_machine(laptop, unbroken, small_disk):
    write_rows(laptop.disk / "local.csv", 200_000)
    command, parts = ["embed", unbroken["model"], "local.csv", "small/out"], "len(list(as_path('small/out').glob('*')))"
    small_disk("13m")
    result = laptop(*command)
    assert result.returncode == 2 and "The disk is full" in result.stderr.splitlines()[-1], result.stderr
    done = laptop.python(parts)
    assert 0 < done < 10

    small_disk("100m")
    job = laptop.machine.start("semcomp", *command)
    laptop.python(f"import time\nwhile {parts} <= {done}: time.sleep(0.02)\n0")
    job.children()[0].kill()
    job.wait()
    assert laptop.python(parts) < 25
    assert laptop.json(*command)["rows"] == 200_000
    laptop.machine.run("cp", "-r", "small/out", "copy", check=True)
    assert_each_row_once(laptop.disk / "copy", 200_000)
    assert laptop.machine.run("ls", "-A", "small").stdout == "out\n"
