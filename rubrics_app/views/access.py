from django.contrib.auth.decorators import permission_required

EDIT_PERMISSION = "rubrics_app.change_rubric"

editors_only = permission_required(EDIT_PERMISSION, raise_exception=True)
