"""Runs a query on a glob of audit logs, and prints its time and the requests of each user."""

import collections
import json
import sys
import time

import duckdb  # type: ignore[import-not-found, unused-ignore]

query, logs = sys.argv[1:]
connection = duckdb.connect()
connection.execute("set enable_progress_bar = false")
start = time.perf_counter()
rows = connection.execute(query, [logs]).fetchall()
seconds = time.perf_counter() - start

users: collections.Counter[str] = collections.Counter()
errors = 0
for user, _verb, _resource, code, requests, _seconds in rows:
    users[user] += requests
    errors += requests if code >= 500 else 0
totals = {"users": users, "errors": errors}
json.dump({"seconds": seconds, "totals": totals}, sys.stdout)
