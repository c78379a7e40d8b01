from django.urls import path

from . import picking, views

urlpatterns = [
    path("<int:pk>/", views.panel, name="trial"),
    path("<int:pk>/case/", views.try_case, name="trial-case"),
    path("<int:pk>/samples/", views.run_samples, name="trial-samples"),
    path("cases/", picking.find_cases, name="trial-cases"),
    path("cases/<int:dataset>/<int:position>/", picking.fill_in, name="trial-fields"),
]
