"""Tries the credentials of workspace.sales.orders on that table and on another, and prints what each attempt meets.

Usage: borrower.py URL TOKEN S3_ENDPOINT OTHER_LOCATION
"""

import asyncio
import sys
from collections.abc import Callable

import polars as pl
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError
from unitycatalog import client as uc

URL, TOKEN, ENDPOINT, OTHER = sys.argv[1:]
FIRST_COMMIT = "_delta_log/00000000000000000000.json"


async def borrow() -> uc.TemporaryCredentials:
    config = uc.Configuration(host=f"{URL}/api/2.1/unity-catalog")
    async with uc.ApiClient(config, header_name="Authorization", header_value=f"Bearer {TOKEN}") as api:
        table = await uc.TablesApi(api).get_table("workspace.sales.orders")
        request = uc.GenerateTemporaryTableCredential(table_id=table.table_id, operation=uc.TableOperation.READ)
        return await uc.TemporaryCredentialsApi(api).generate_temporary_table_credentials(request)


def attempt(name: str, action: Callable[[], object]) -> None:
    try:
        action()
        print(name, "allowed")
    except (OSError, DeltaError, pl.exceptions.PolarsError) as error:
        print(name, "denied" if "403" in str(error) else error)


lent = asyncio.run(borrow())
keys = {"aws_endpoint_url": ENDPOINT, "aws_region": "us-east-1", "aws_allow_http": "true"}
keys |= {f"aws_{name}": value for name, value in lent.aws_temp_credentials.to_dict().items()}
warehouse = lent.url.rsplit("/", 2)[0]


def get(location: str) -> pl.DataFrame:
    return pl.scan_lines(location, storage_options=keys).collect()


attempt("read", lambda: get(f"{lent.url}/{FIRST_COMMIT}"))
attempt("put", lambda: pl.DataFrame({"n": [1]}).write_parquet(f"{lent.url}/x.parquet", storage_options=keys))
attempt("commit", lambda: DeltaTable(lent.url, storage_options=keys).alter.set_table_description("mine"))
attempt("list another", lambda: DeltaTable(OTHER, storage_options=keys))
attempt("read another", lambda: get(f"{OTHER}/{FIRST_COMMIT}"))
attempt("read the catalog", lambda: get(f"{warehouse}/_deltad/catalog/00000000000000000000.json"))
