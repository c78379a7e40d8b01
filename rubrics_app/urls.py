from django.urls import path

from .views import browsing, creating, editor, publishing

urlpatterns = [
    path("", browsing.rubric_list, name="rubrics"),
    path("new/", creating.new, name="rubric-new"),
    path("new/<slug:language>/<slug:slug>/", creating.from_starter, name="rubric-starter"),
    path("import/", creating.import_file, name="rubric-import"),
    path("diff/", browsing.diff, name="rubric-diff"),
    path("snapshots/<int:pk>/", browsing.snapshot_page, name="rubric-snapshot"),
    path("snapshots/<int:pk>/export/", browsing.export, name="rubric-export"),
    path("snapshots/<int:pk>/restore/", publishing.restore_as_draft, name="rubric-restore"),
    path("<int:pk>/", browsing.rubric_page, name="rubric"),
    path("<int:pk>/history/", browsing.history, name="rubric-history"),
    path("<int:pk>/versions/<int:number>/", browsing.version_page, name="rubric-version"),
    path("<int:pk>/edit/", editor.editor, name="rubric-edit"),
    path("<int:pk>/edit/save/", editor.save, name="rubric-save"),
    path("<int:pk>/edit/export/", publishing.export_draft, name="rubric-draft-export"),
    path("<int:pk>/publish/", publishing.review_and_publish, name="rubric-publish"),
    path("<int:pk>/duplicate/", creating.copy, name="rubric-duplicate"),
    path("<int:pk>/archive/", creating.archive, name="rubric-archive"),
]
