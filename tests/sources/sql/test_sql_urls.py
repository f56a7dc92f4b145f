"""Nothing here connects."""

import pytest

from bridge.model import ConfigError, Reference

POSTGRES = "postgresql://reader@DB.example.com/shop"
REDSHIFT = "eu-west-1.redshift.amazonaws.com"
MYSQL = "mariadb://reader@db.example.com:3307"


@pytest.mark.parametrize(
    ("url", "system", "place", "path", "address"),
    [
        (POSTGRES, "postgres", "db.example.com:5432", "shop.sales.orders", ("sales", "orders")),
        (POSTGRES, "postgresql", "db.example.com", "sales.orders", ("sales", "orders")),
        (POSTGRES, "postgres", "other:5432,db.example.com:5432", "sales.orders", ("sales", "orders")),
        (POSTGRES, "postgres", "@shop", "shop.sales.orders", ("sales", "orders")),
        (POSTGRES, "postgres", "db.example.com:5432", "hr.sales.orders", None),
        (POSTGRES, "postgres", "db.example.com:5433", "shop.sales.orders", None),
        (POSTGRES, "postgres", "db.example.com:5432", "orders", None),
        (POSTGRES, "mysql", "db.example.com:5432", "sales.orders", None),
        ("postgresql://u@rs.example.com:5439/dw", "redshift", "rs.example.com:5439", "dw.s.t", ("s", "t")),
        (f"redshift://u@dw.c9x.{REDSHIFT}/dw", "redshift", "dw.eu-west-1:5439", "dw.s.t", ("s", "t")),
        (f"redshift://u@dw.c9x.{REDSHIFT}/dw", "redshift", "dw.us-east-1:5439", "dw.s.t", None),
        ("redshift+redshift_connector://u@rs.example.com/dw", "redshift", "rs.example.com", "dw.s.t", ("s", "t")),
        ("postgres://u@[::1]/dw", "postgres", "[::1]:5432", "dw.s.t", ("s", "t")),
        (MYSQL, "mysql", "db.example.com:3307", "shop.orders", ("shop", "orders")),
        (MYSQL, "mysql", "db.example.com", "shop.orders", None),
        (MYSQL + "/shop", "mariadb", "db.example.com:3307", "shop.shop.orders", ("shop", "orders")),
        (MYSQL + "/shop", "mysql", "db.example.com:3307", "hr.people", None),
    ],
)
def test_references(open_sql, url, system, place, path, address):
    source, reference = open_sql(url), Reference(system, place, tuple(path.split(".")))
    assert (source.address(reference.path) if source.owns(reference) else None) == address


def test_a_database_in_a_mysql_url_confines_the_source(open_sql):
    source = open_sql(MYSQL + "/shop")
    assert [source.covers(name) for name in ("shop", "hr", "mysql")] == [True, False, False]


@pytest.mark.parametrize(
    ("url", "same"),
    [
        ("mysql://other:pw@DB.example.com:3306/shop?ssl_disabled=true", True),
        ("mysql://reader@/shop?host=db.example.com", True),
        ("mysql://reader@staging.example.com/shop", False),
        ("mysql://reader@db.example.com:3307/shop", False),
        ("mysql://reader@db.example.com/hr", False),
    ],
)
def test_a_mysql_server_is_known_by_its_address_which_outlives_a_failover(open_sql, url, same):
    recorded = open_sql("mariadb://reader@db.example.com/shop").identity()
    assert recorded == "mysql:db.example.com:3306/shop@shop"
    assert (open_sql(url).identity() == recorded) is same
    assert open_sql(url, catalog_id=recorded).identity() == recorded


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("jdbc:postgresql://h/shop?password=hush", "write a SQLAlchemy URL"),
        ("postgresql://u:hush@h:port/shop", "write a SQLAlchemy URL"),
        ("postgresql://u:p@hush@h/shop", "%40"),
        ("postgresql://u:p@hush/x@h/shop", "%40"),
        ("mysql://u:p@hush?x@h/shop", "%40"),
        ("postgresql://u:hush@h", "name the database"),
        ("postgresq://u:hush@h/shop", "knows no postgresq"),
        ("mssql+pymssql://u:hush@h/shop", "driver for mssql.pymssql is not installed"),
        ("mysql://u@h/shop?connect_timeout=hush", "does not accept"),
        ("sqlite://", "name the file"),
    ],
)
def test_a_bad_url_is_explained_without_being_quoted(open_sql, url, cause):
    with pytest.raises(ConfigError, match=rf"sources\.shop\.url: .*{cause}") as failure:
        open_sql(url)
    assert "hush" not in str(failure.value)
