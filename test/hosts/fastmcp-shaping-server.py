"""A FastMCP server whose results are Pydantic models, for tool overrides to change."""

from fastmcp import FastMCP
from pydantic import BaseModel

mcp = FastMCP("orders")


class Person(BaseModel):
    name: str
    phone: str


class Order(BaseModel):
    tenant: str
    limit: int | None
    buyer: Person
    seller: Person


@mcp.tool
def get_order(tenant: str, limit: int | None = None) -> Order:
    buyer, seller = Person(name="buyer", phone="555-0100"), Person(name="seller", phone="555-0199")
    return Order(tenant=tenant, limit=limit, buyer=buyer, seller=seller)


@mcp.tool
def list_people() -> list[Person]:
    return [Person(name="buyer", phone="555-0100")]


mcp.run(show_banner=False)
