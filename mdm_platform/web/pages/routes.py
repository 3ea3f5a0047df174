"""Every page that needs a reader or a steward."""

from fastapi import APIRouter

from mdm_platform.web.pages import (
    audit,
    decisions,
    editing,
    entity,
    hierarchy,
    outcome,
    overview,
    pending,
    review,
    search,
)

router = APIRouter()
for page in (overview, search, entity, editing, hierarchy, review, outcome, pending, decisions, audit):
    router.include_router(page.router)
