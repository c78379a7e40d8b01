from django.urls import path

from . import controls

urlpatterns = [
    path("<int:pk>/cancel/", controls.cancel, name="run-cancel"),
    path("<int:pk>/resume/", controls.resume, name="run-resume"),
]
