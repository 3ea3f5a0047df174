"""Every page that needs a reader or a steward."""

from fastapi import APIRouter

from mdm_platform.web.pages import entity, lists, overview, review

router = APIRouter()
for page in (overview, entity, review, lists):
    router.include_router(page.router)
