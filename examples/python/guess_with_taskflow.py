"""The same game with `@task`. Passing one task's result to another makes the XCom and the dependency."""

import random
from datetime import datetime

from dagwright import dag, task


@task
def pick() -> dict:
    return {"number": random.randint(1, 10)}


@task
def guess():
    return random.randint(1, 10)


@task
def judge(number, guessed):
    return f"{guessed} is right" if guessed == number else f"{guessed} is wrong: it was {number}"


@dag(schedule="*/5 * * * *", start_date=datetime(2026, 1, 1))
def guess_with_taskflow():
    judge(pick()["number"], guess())


guess_with_taskflow()
