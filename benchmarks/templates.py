"""What templates cost, against bare Jinja2, and how long a hostile one holds the event loop.

Run it as `python -m benchmarks.templates`.
"""

import asyncio
import sys
import time
from contextlib import suppress

import uvloop
from jinja2.sandbox import SandboxedEnvironment

from dagwright.core.failures import TaskError
from dagwright.core.planning import plan_dag
from dagwright.core.sharing import SharedDict
from dagwright.resources.dag import DagSpec
from dagwright.resources.settings import Limits
from dagwright.templates.renderer import Renderer
from tests.templates.helpers import Known, facts, plan_of

REPEATS = 1000
# Of a cached render to what bare Jinja2 takes to compile and render the same script.
BUDGET = 0.5
SCRIPT = "load --day {{ ds }} --name {{ params.name }} --rows {{ ti.xcom_pull('count') }}\n"
LOOP = "{% for n in range(2) %}" + SCRIPT + "{% endfor %}"
HOSTILE = [
    "{{ 9**(9**9) }}",
    "{{ 'a' * 10**10 }}",
    "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
    "{{ ds }}" * 100_000,
    "{{ " + " ~ ".join(["params.name"] * 70) + " }}",
    "a;" * 2000 + "{{ ds }}",
]
FACTS = facts(params={"name": "O'Neil"})
KNOWN = Known({"count": 7})


async def render_ms(renderer: Renderer, scripts: list[str]) -> float:
    plans = [plan_of({"script": script}) for script in scripts]
    started = time.perf_counter()
    for plan in plans:
        await renderer.render(plan.tasks["load"], plan.spec, FACTS, KNOWN, "a/b")
    return (time.perf_counter() - started) * 1000 / len(scripts)


async def indexing_ms(renderer: Renderer, count: int) -> float:
    """For each instance of a mapped task that takes its own row from a param of that many."""
    params = SharedDict({"rows": [{"id": number, "path": f"part/{number}"} for number in range(count)]})
    started = time.perf_counter()
    for index in range(REPEATS):
        await renderer.evaluate("{{ params.rows[ti.map_index] }}", facts(params=params, map_index=index), KNOWN, "a/b")
    return (time.perf_counter() - started) * 1000 / REPEATS


def bare_ms() -> float:
    environment, context = SandboxedEnvironment(), {"ds": "", "params": FACTS.params, "ti": {"xcom_pull": len}}
    started = time.perf_counter()
    for _ in range(REPEATS):
        environment.from_string(SCRIPT).render(context)
    return (time.perf_counter() - started) * 1000 / REPEATS


async def longest_stall_ms(renderer: Renderer, script: str) -> float:
    plan = plan_of({"script": script})

    async def work() -> None:
        await renderer.check(plan.spec, plan.tasks, "a/b")
        with suppress(TaskError):
            await renderer.render(plan.tasks["load"], plan.spec, FACTS, KNOWN, "a/b")

    working, longest = asyncio.create_task(work()), 0.0
    while not working.done():
        before = time.thread_time()
        await asyncio.sleep(0.001)
        longest = max(longest, time.thread_time() - before)
    await working
    return longest * 1000


async def main() -> None:
    async with Renderer(Limits()) as renderer:
        bare, cached = bare_ms(), await render_ms(renderer, [SCRIPT] * REPEATS)
        figures = {
            "bare Jinja2, compiling and rendering": bare,
            "first render": await render_ms(renderer, [f"{SCRIPT}# {number}" for number in range(REPEATS)]),
            "later renders": cached,
            "starting a worker": await render_ms(renderer, [LOOP]),
            "render in a worker": await render_ms(renderer, [LOOP] * REPEATS),
            "a row of a param of 3,000": await indexing_ms(renderer, 3000),
            "a row of a param of 30,000": await indexing_ms(renderer, 30_000),
        }
        tasks = [{"name": f"t{number}", "script": f"{SCRIPT}## {number}"} for number in range(REPEATS)]
        plan = plan_dag(DagSpec.model_validate({"tasks": tasks, "extraParams": True}))
        started = time.perf_counter()
        await renderer.check(plan.spec, plan.tasks, "a/b")
        figures["check"] = (time.perf_counter() - started) * 1000 / REPEATS
        figures["longest stall"] = max([await longest_stall_ms(renderer, script) for script in HOSTILE])
    for name, milliseconds in figures.items():
        print(f"{name}: {milliseconds:.2f} ms ({milliseconds / bare:.2f} times bare)")
    sys.exit(f"later renders are over the budget of {BUDGET} times bare" if cached > BUDGET * bare else 0)


if __name__ == "__main__":
    uvloop.run(main())
