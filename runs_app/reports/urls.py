from django.urls import path, register_converter
from django.urls.converters import StringConverter

from .downloads import download
from .formats import FORMATS


class FormatConverter(StringConverter):
    regex = "|".join(FORMATS)


register_converter(FormatConverter, "report_format")

urlpatterns = [path("<int:pk>/report/<report_format:format>/", download, name="run-report")]
