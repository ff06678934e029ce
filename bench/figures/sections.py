"""What the manual says of each benchmark. SECTIONS and CHARTS, at the end, name the parts."""

import statistics
from collections.abc import Callable, Iterable

from .chart import Bar, chart
from .files import DOCS, Json, newest, path_of, runs
from .text import cell, ratio, slashed, table

MOST_LISTED = 5
EVEN = 0.995  # is printed as 1.00


def link(run: Json, words: str) -> str:
    return f"[{words}]({path_of(run['benchmark'], run['cpu']).relative_to(DOCS)})"


def caption(run: Json) -> str:
    """Where a section's figures come from, and which other CPUs have some."""
    peers = ", ".join(f"{name} {version}".strip() for name, version in run["versions"].items())
    others = ", ".join(link(each, each["cpu"]) for each in runs(run["benchmark"])[1:])
    sentences = [
        f"{link(run, 'Measured')} on {run['cpu']}, {run['date'][:10]}, by `{run['command']}`.",
        peers and f"Peers: {peers}.",
        others and f"Earlier, on other CPUs: {others}.",
    ]
    return "\n".join(filter(None, sentences))


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def grouped(rows: Iterable[Json], key: str) -> dict[str, list[Json]]:
    groups: dict[str, list[Json]] = {}
    for row in rows:
        groups.setdefault(row[key], []).append(row)
    return groups


def span(values: list[float]) -> str:
    return f"{min(values):.1f} to {max(values):.1f}"


def rows_against_peers(run: Json) -> dict[str, list[Json]]:
    """By the title of their family."""
    rows = grouped((row for row in run["rows"] if "ratio" in row), "family")
    return {
        family["title"]: rows[family["id"]]
        for family in run["families"]
        if family["against"] == "peers" and family["id"] in rows
    }


def capped_run(run: Json) -> Json | None:
    capped = runs(f"{run['benchmark']}-avx2")
    return next((each for each in capped if each["cpu"] == run["cpu"]), None)


def left_out(run: Json) -> str:
    return "".join(f"\n{name} is left out: {why}." for name, why in run["skipped"].items())


def families() -> str:
    run = newest("compare")
    capped = capped_run(run)
    capped_families = {family["id"]: family for family in capped["families"]} if capped else {}
    rows = []
    for family in run["families"]:
        if "mean" not in family or family["against"] == "budget":  # a goal, and no rival
            continue
        row = {"family": family["title"]}
        row |= {key: ratio(family[key]) for key in ("mean", "lowest")}
        if capped:
            other = capped_families.get(family["id"], {})
            row |= {f"{key}, AVX2": ratio(other.get(key)) for key in ("mean", "lowest")}
        rows.append(row)
    return paragraphs(
        "![jitkern's speed over the fastest peer's, by family](performance.svg)",
        caption(run) + left_out(run),
        f"The AVX2 columns are {link(capped, 'a run')} on the same CPU, {capped['date'][:10]},"
        f" that caps jitkern and its peers.{left_out(capped)}"
        if capped
        else "",
        table(rows),
    )


def losses() -> str:
    def named(row: Json) -> str:
        name = f"{row['kernel']} {row['shape'].replace('x', '×')}".strip()
        return f"{name}: {ratio(row['ratio'])} ({row['rival']})"

    run = newest("compare")
    lines = []
    for each, suffix in ((run, ""), (capped_run(run), ", with AVX2")):
        for title, rows in rows_against_peers(each).items() if each else ():
            lost = sorted((row for row in rows if row["ratio"] < EVEN), key=lambda r: r["ratio"])
            if lost:
                worst = "; ".join(map(named, lost[:MOST_LISTED]))
                count = f"{len(lost)} of {len(rows)}"
                lines.append({"family": title + suffix, "rows lost": count, "the worst": worst})
    return table(lines) if lines else "On no row."


def kernel_chart() -> str:
    run = newest("compare")
    means = {family["title"]: family.get("mean") for family in run["families"]}
    bars = {
        title: Bar(means[title], [row["ratio"] for row in rows])
        for title, rows in rows_against_peers(run).items()
    }
    return chart("jitkern's speed over the fastest peer's", f"{run['cpu']}.", bars)


def models() -> str:
    run = newest("models")
    speeds = []
    for name, rows in grouped(run["rows"], "model").items():
        line = {"model": name}
        for row, threads in zip(rows, ("one thread", "two threads"), strict=True):
            times = [time for key, time in row.items() if key.endswith(" ms")]
            line |= {f"{threads}, ms": slashed(*times), f"ratio, {threads}": ratio(row["ratio"])}
        speeds.append(line | {"difference": f"{max(row['difference'] for row in rows):.0e}"})
    costs = [
        {"model": row["model"]}
        | {
            key: slashed(row[key], row[f"host's {key}"])
            for key in ("creation s", "resident MB", "peak MB")
        }
        for row in run["costs"]
    ]
    return paragraphs(
        caption(run),
        "Times are of jitkern / ONNX Runtime / OpenVINO / ncnn.",
        table(speeds),
        "Creation and memory are with jitkern / without.",
        table(costs),
    )


def operators() -> str:
    run = newest("operators")
    rows = sorted(run["rows"], key=lambda row: -row["ratio"])
    over = sum(row["ratio"] > run["limit"] for row in rows)
    mean = statistics.geometric_mean(row["ratio"] for row in rows)
    return paragraphs(
        caption(run),
        f"Of {len(rows)} cases, {over} are over {run['limit']}, and the geometric mean is"
        f" {ratio(mean)}. The worst:",
        table(rows[:MOST_LISTED]),
    )


def llm() -> str:
    def both(pair: Json) -> str:
        return f"{slashed(pair['jitkern'], pair['llama.cpp'])} = {ratio(pair['ratio'])}"

    def case(row: Json) -> Json:
        return {"file": f"{row['file']} {row['variant']}".strip(), "threads": row["threads"]}

    run = newest("llm")
    columns = {"prompt": "prompt, tokens/s", "decoding": "decoding, tokens/s"}
    columns |= {"memory": "memory, MiB", "loading": "loading, s"}
    rows = [
        case(row) | {title: both(row[key]) for key, title in columns.items()} for row in run["rows"]
    ]
    files = [
        {"file": each["file"], "weights": each["formats"]}
        | {"KL divergence": both(each["divergence"])}
        for each in run["files"]
    ]
    legend = "Each cell is with the plugin / without."
    return paragraphs(caption(run), legend, table(rows), table(files))


def llm_kernels() -> str:
    def cells(row: Json, suffix: str) -> Json:
        return {
            f"G(FL)OP/s{suffix}": row["gflops"],
            f"share of the limit{suffix}": f"{row['percent_of_limit']:.0f}% of {row['limit']}",
            f"ratio{suffix}": f"{ratio(row['ratio'])} ({row['rival']})",
        }

    run = newest("llm-kernels")
    titles = {family["id"]: family["title"] for family in run["families"]}
    rows = [
        {"family": titles[row["family"]], "kernel": f"{row['kernel']} {row['shape']}"}
        | cells(row, "")
        for row in run["rows"]
    ]
    if capped := capped_run(run):
        for line, row in zip(rows, capped["rows"], strict=True):
            line |= cells(row, ", AVX2")
    note = f"The AVX2 columns are {link(capped, 'a run')} that caps all sides." if capped else ""
    return paragraphs(caption(run), note, table(rows))


def llm_ratios(prefix: str = "") -> dict[str, list[float]]:
    """Of the files whose names start so, with the usual settings."""
    rows = [row for row in newest("llm")["rows"] if not row["variant"]]
    return {
        phase: [row[phase]["ratio"] for row in rows if row["file"].startswith(prefix)]
        for phase in ("prompt", "decoding")
    }


def llm_headline() -> str:
    wide, experts = llm_ratios("Llama-8B-widths-Q4_K_M"), llm_ratios("Granite")
    return (
        f"Layers of Llama-3-8B's widths, in Q4_K_M, then read a prompt {span(wide['prompt'])} times"
        f" as fast, and decode {span(wide['decoding'])} times as fast. For a mixture of experts it"
        f" is {span(experts['prompt'])}, and {span(experts['decoding'])}. That is"
        f" [measured](docs/llama-cpp.md#speed-and-quality) against a native build, on one thread"
        f" and two of {newest('llm')['cpu']}."
    )


def kind_of_model(row: Json) -> str:
    """Its name and its options, without its sizes."""
    return ", ".join(part for part in row["model"].split(", ") if not part.split()[-1].isdigit())


def headlines() -> str:
    ratios, run = llm_ratios(), newest("models")
    rows = sorted(run["rows"], key=lambda row: row["ratio"])
    lowest, highest = (
        f"{ratio(row['ratio'])} ({kind_of_model(row)})" for row in (rows[0], rows[-1])
    )
    mean = statistics.geometric_mean(row["ratio"] for row in rows)
    return paragraphs(
        "![The speed of whole models, over that of the fastest other engine](docs/models.svg)",
        f"- [llama.cpp](docs/llama-cpp.md#speed-and-quality), over three models and six mixes of"
        f" formats, reads a prompt {span(ratios['prompt'])} times as fast with the plugin, and"
        f" decodes {span(ratios['decoding'])} times as fast, on {newest('llm')['cpu']}.\n"
        f"- [ONNX models](docs/onnxruntime.md#speed) run from {lowest} to {highest} times as fast"
        f" as in the fastest of ONNX Runtime, OpenVINO and ncnn, with a geometric mean of"
        f" {ratio(mean)}, on {run['cpu']}.",
    )


def model_chart() -> str:
    cases = {f"llama.cpp, {phase}": ratios for phase, ratios in llm_ratios().items()}
    for row in newest("models")["rows"]:
        cases.setdefault(kind_of_model(row), []).append(row["ratio"])
    bars = {name: Bar(statistics.geometric_mean(each), each) for name, each in cases.items()}
    title = "Speed over stock llama.cpp's, and over the fastest of ONNX Runtime, OpenVINO and ncnn"
    cpus = "; ".join(dict.fromkeys(newest(name)["cpu"] for name in ("llm", "models")))
    return chart(title, f"One thread and two, on {cpus}.", bars)


def formulas() -> str:
    run = newest("formulas")
    tables = table(run["rows"]), table(run["first calls"]), table(run["small calls"])
    return paragraphs(caption(run), f"The arrays have {run['shape']} floats.", *tables)


def as_it_is(benchmark: str) -> str:
    run = newest(benchmark)
    return paragraphs(caption(run), table(run["rows"]))


def overheads() -> tuple[Json, dict[str, float]]:
    run = newest("overheads")
    return run, {row["name"]: row["ns"] for row in run["rows"]}


def call_costs() -> str:
    run, times = overheads()
    rows = []
    for name, time in times.items():
        family, kernel, way = name.split("/", 2)
        if family == "Overhead" and way in ("Call", "jk_call"):
            bare = times[f"Overhead/{kernel}/Bare"]
            rows.append({"kernel": kernel, "through": f"`{way}`", "added ns": round(time - bare)})
    return paragraphs(caption(run), table(rows))


def compile_times() -> str:
    run, times = overheads()
    rows = [
        {"operators": f"{count:,}"}
        | {
            kind: cell(times[f"Graph/Compile/operators:{count}/reductions:{reduces}"] / 1e6) + " ms"
            for reduces, kind in enumerate(("elementwise", "two reductions in every 20"))
        }
        for count in (20, 100, 1000)
    ]
    return paragraphs(caption(run), table(rows))


SECTIONS: dict[str, Callable[[], str]] = {
    "headlines": headlines,
    "families": families,
    "losses": losses,
    "models": models,
    "operators": operators,
    "llm": llm,
    "llm-headline": llm_headline,
    "llm-kernels": llm_kernels,
    "minilm": lambda: as_it_is("minilm"),
    "schedule": lambda: as_it_is("schedule"),
    "formulas": formulas,
    "call-costs": call_costs,
    "compile-times": compile_times,
}
CHARTS: dict[str, Callable[[], str]] = {"performance.svg": kernel_chart, "models.svg": model_chart}
