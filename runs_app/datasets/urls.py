from django.urls import path

from .views import browsing, uploading

urlpatterns = [
    path("", browsing.datasets, name="datasets"),
    path("new/", uploading.upload, name="dataset-upload"),
    path("uploads/<int:pk>/", uploading.preview, name="dataset-preview"),
    path("uploads/<int:pk>/cancel/", uploading.cancel, name="dataset-cancel"),
    path("<int:pk>/", browsing.dataset, name="dataset"),
    path("<int:pk>/cases/<int:position>/", browsing.case, name="dataset-case"),
    path("<int:pk>/cases.<slug:file_format>", browsing.download, name="dataset-download"),
    path("<int:pk>/delete/", browsing.delete, name="dataset-delete"),
]
