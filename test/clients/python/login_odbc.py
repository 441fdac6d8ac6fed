"""Logs in with each connection string, and prints the one value of table t or the error."""

import sys

import pyodbc

for source in sys.argv[1:]:
    try:
        print(pyodbc.connect(source).execute("SELECT n FROM t").fetchval())
    except pyodbc.Error as error:
        print(error)
