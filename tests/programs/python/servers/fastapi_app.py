"""A FastAPI route that reads through SQLAlchemy's asynchronous session, which runs in greenlets."""

from fastapi import FastAPI
from leaks import leak, start_tasks
from sqlalchemy import create_engine, select
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column


class Base(DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    price: Mapped[float]


with Session(create_engine("sqlite:///shop.db")) as setup:
    Base.metadata.create_all(setup.get_bind())
    setup.add_all(Order(name=f"order {n}", price=n) for n in range(20))
    setup.commit()
engine, app = create_async_engine("sqlite+aiosqlite:///shop.db"), FastAPI()


def answer(session, number):
    return leak(number, lambda: session.scalars(select(Order)).all())  # load


@app.get("/page/{number}")
async def page(number: int):
    start_tasks()
    async with AsyncSession(engine) as session:
        return {"size": await session.run_sync(answer, number)}
