"""What runs in the pod that delivers notifications: `python3 -m dagwright.sender`.

It sends the messages in $DAG_LETTERS to the connection $DAG_CONNECTION, and writes a receipt for each to $DAG_RETURN.
It prints nothing, and an error has only words from this package and a status code, since addresses hold secrets and
libraries and receivers repeat them. A message waits for every import, so a library is imported where it is first used.
"""
