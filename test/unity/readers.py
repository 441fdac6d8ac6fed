"""Lists and reads the tables of workspace.sales with one client, and prints what it finds.

Usage: readers.py CLIENT URL TOKEN S3_ENDPOINT
"""

import asyncio
import sys
from importlib.resources import files

import daft
import duckdb
import polars as pl
from daft.catalog.__unity import UnityCatalogClient
from deltalake import DeltaTable, QueryBuilder
from unitycatalog import client as uc

CLIENT, URL, TOKEN, ENDPOINT = sys.argv[1:]
STORE = {"aws_endpoint_url": ENDPOINT, "aws_region": "us-east-1", "aws_allow_http": "true"} if ENDPOINT else {}
QUERY = "SELECT id, customer, amount FROM {} ORDER BY id"


def show(names: list[str], rows: list[tuple[object, ...]]) -> None:
    print(*sorted(names))
    for row in rows:
        print(*row)


async def official() -> None:
    config = uc.Configuration(host=f"{URL}/api/2.1/unity-catalog")
    async with uc.ApiClient(config, header_name="Authorization", header_value=f"Bearer {TOKEN}") as api:
        assert [c.name for c in (await uc.CatalogsApi(api).list_catalogs()).catalogs] == ["workspace"]
        assert (await uc.SchemasApi(api).get_schema("workspace.sales")).full_name == "workspace.sales"
        tables, names, token = uc.TablesApi(api), [], None
        while token or not names:
            page = await tables.list_tables("workspace", "sales", max_results=1, page_token=token)
            names, token = names + [t.name for t in page.tables], page.next_page_token
        table = await tables.get_table("workspace.sales.orders")
        columns = [(c.type_text, c.type_name.value, c.partition_index) for c in table.columns]
        assert columns == [("bigint", "LONG", None), ("string", "STRING", 0), ("decimal(10,2)", "DECIMAL", None)]
        request = uc.GenerateTemporaryTableCredential(table_id=table.table_id, operation=uc.TableOperation.READ)
        lent = await uc.TemporaryCredentialsApi(api).generate_temporary_table_credentials(request)
    keys = {f"aws_{name}": value for name, value in lent.aws_temp_credentials.to_dict().items()} if ENDPOINT else {}
    delta = DeltaTable(table.storage_location, storage_options=STORE | keys)
    show(names, pl.DataFrame(QueryBuilder().register("t", delta).execute(QUERY.format("t")).read_all()).rows())


def polars() -> None:
    catalog = pl.Catalog(URL, bearer_token=TOKEN, require_https=False)
    assert [s.name for s in catalog.list_namespaces("workspace")] == ["default", "sales"]

    def read(name: str) -> pl.DataFrame:
        return catalog.scan_table("workspace", "sales", name, storage_options=STORE or None).collect()

    kinds = read("kinds")
    assert kinds.height == 1
    assert catalog.get_table_info("workspace", "sales", "kinds").get_polars_schema().names() == kinds.columns
    show([t.name for t in catalog.list_tables("workspace", "sales")], read("orders").sort("id").rows())


def with_daft() -> None:
    catalog = UnityCatalogClient(URL, token=TOKEN)
    table = catalog.load_table("workspace.sales.orders", operation="READ")
    config = table.io_config
    if ENDPOINT:
        config = config.replace(s3=config.s3.replace(endpoint_url=ENDPOINT, region_name="us-east-1", use_ssl=False))
    rows = daft.read_deltalake(table.table_uri, io_config=config).sort("id").to_pylist()
    names = [name.split(".")[-1] for name in catalog.list_tables("workspace.sales")]
    show(names, [(row["id"], row["customer"], row["amount"]) for row in rows])


def duck() -> None:
    assert not ENDPOINT, "the extension sends every request for s3:// to Amazon"
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name in ("httpfs", "delta", "unity_catalog"):
        folder = files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}"
        db.load_extension(str(folder / f"{name}.duckdb_extension"))
    db.execute(f"CREATE SECRET (TYPE unity_catalog, TOKEN '{TOKEN}', ENDPOINT '{URL}', AWS_REGION 'us-east-1')")
    db.execute("ATTACH 'workspace' AS lake (TYPE unity_catalog, READ_ONLY, DEFAULT_SCHEMA 'default')")
    assert len(db.execute("FROM lake.sales.kinds").fetchall()) == 1
    names = db.execute("SELECT name FROM (SHOW ALL TABLES) WHERE schema = 'sales'").fetchall()
    show([name for (name,) in names], db.execute(QUERY.format("lake.sales.orders")).fetchall())


{"official": lambda: asyncio.run(official()), "polars": polars, "daft": with_daft, "duckdb": duck}[CLIENT]()
