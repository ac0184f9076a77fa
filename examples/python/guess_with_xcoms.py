"""Every five minutes one task picks a number, and another guesses it. They pass values by pushing and pulling XComs."""

import random
from datetime import datetime

from dagwright import DAG, PythonOperator


def pick(ti):
    ti.xcom_push(key="number", value=random.randint(1, 10))


def guess():
    return random.randint(1, 10)


def judge(ti):
    number = ti.xcom_pull(task_ids="pick", key="number")
    guessed = ti.xcom_pull(task_ids="guess")
    return f"{guessed} is right" if guessed == number else f"{guessed} is wrong: it was {number}"


with DAG("guess_with_xcoms", schedule="*/5 * * * *", start_date=datetime(2026, 1, 1)):
    picking = PythonOperator(task_id="pick", python_callable=pick)
    guessing = PythonOperator(task_id="guess", python_callable=guess)
    [picking, guessing] >> PythonOperator(task_id="judge", python_callable=judge)
