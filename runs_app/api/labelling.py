"""The API's calls for labels, themes and Make a rule."""

from typing import Any

from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from rubrics_app.api_input import BodySerializer, validated

from ..datasets.case_labels import CaseLabel, ThemeRule, labelled_with
from ..datasets.cases import find_page, load_cases, position_of
from ..datasets.models import Dataset
from ..labelling import labels, themes
from ..labelling.rules import make_rule, unlink_rule
from ..pages.lookup import REVIEWER, dataset_or_404
from ..trust.cards import plain
from ..trust.spans import quote_of
from .serializers.datasets import CasePageQuerySerializer, page_response
from .serializers.launch import JudgeField
from .suggestions import SuggestionSerializer

OBJECT = OpenApiTypes.OBJECT
LARGEST = 2**31 - 1


class LabelQuery(CasePageQuerySerializer):
    theme = serializers.IntegerField(
        required=False, min_value=1, max_value=LARGEST, help_text="A theme's id."
    )
    disputed = serializers.BooleanField(
        default=False, help_text="Only cases that one person calls good and another bad."
    )


class CaseChoice(BodySerializer):
    case = serializers.CharField(help_text="The case's id.", trim_whitespace=False)


class LabelRequest(CaseChoice):
    good = serializers.BooleanField()
    theme = serializers.CharField(default="", allow_blank=True, help_text="By name, new or not.")
    note = serializers.CharField(default="", allow_blank=True)
    quote = serializers.CharField(default="", allow_blank=True, help_text="The offending words.")


class MergeRequest(BodySerializer):
    themes = serializers.ListField(child=serializers.IntegerField(), help_text="Their ids.")
    name = serializers.CharField(default="", allow_blank=True)


class RuleRequest(BodySerializer):
    rubric = serializers.CharField(max_length=200, help_text="By name, new or not.")
    metric = serializers.SlugField(max_length=64, help_text="By key, new or not.")
    text = serializers.CharField(max_length=10_000, help_text="The rule's `if`.")


class LinkQuery(serializers.Serializer[Any]):
    rubric = serializers.IntegerField(min_value=1, max_value=LARGEST, help_text="Its id.")
    metric = serializers.CharField(help_text="Its key, as in the theme's `rules`.")
    rule = serializers.CharField(help_text="Its key, as in the theme's `rules`.")


class JudgeRequest(BodySerializer):
    judge = JudgeField(help_text="A stored judge's id or name.")


class PriceQuery(serializers.Serializer[Any]):
    judge = JudgeField(
        default=None, digits_are_an_id=True, help_text="A stored judge's id or name."
    )


class AcceptRequest(BodySerializer):
    suggestion = serializers.IntegerField(min_value=1, max_value=LARGEST, help_text="Its id.")
    index = serializers.IntegerField(help_text="Its place in the suggestion's list, from 0.")


class AcceptThemeRequest(AcceptRequest):
    name = serializers.CharField(default="", allow_blank=True, help_text="In place of the judge's.")


def _labelled_cases(dataset: Dataset, positions: list[int]) -> list[dict[str, Any]]:
    texts = dict(dataset.cases.filter(position__in=positions).values_list("position", "text"))
    found = CaseLabel.objects.filter(text__in=texts.values()).select_related("author", "theme")
    given = list(found.order_by("pk"))
    return [
        {
            "case": case.id,
            "position": position,
            "labels": [
                {
                    "author": label.author and label.author.get_username(),
                    "good": label.is_good,
                    "theme": label.theme.name if label.theme else "",
                    "note": label.note,
                    "quote": quote_of(label, case),
                    "created": label.created,
                }
                for label in given
                if label.text == texts[position]
            ],
        }
        for position, case in load_cases(dataset.pk, positions).items()
    ]


def _rule_data(rule: ThemeRule) -> dict[str, Any]:
    return {"rubric": rule.rubric_id, "metric": rule.metric, "rule": rule.rule}


class Labels(APIView):
    write_permission = REVIEWER

    @extend_schema(parameters=[LabelQuery], responses=OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """The cases that people have called good or bad, with each person's label."""
        dataset, query = dataset_or_404(pk), validated(LabelQuery, request.query_params)
        wanted = labels.disputed_labels() if query["disputed"] else CaseLabel.objects.all()
        if "theme" in query:
            wanted = wanted.filter(theme=query["theme"])
        cases = labelled_with(pk, wanted)
        page = find_page(pk, cases, after=query["cursor"], limit=query["page_size"])
        return page_response(request, _labelled_cases(dataset, page.positions), page.after)

    @extend_schema(request=LabelRequest, responses=OBJECT)
    def post(self, request: Request, pk: int) -> Response:
        """Label a case, in place of your own earlier label."""
        dataset, asked = dataset_or_404(pk), validated(LabelRequest, request.data)
        position = position_of(dataset, asked["case"])
        choice = labels.LabelChoice(asked["good"], asked["theme"], asked["note"], asked["quote"])
        labels.give_label(dataset, position, choice, request.user)
        return Response(_labelled_cases(dataset, [position])[0])


class UndoLabel(APIView):
    write_permission = REVIEWER

    @extend_schema(request=CaseChoice, responses=OBJECT)
    def post(self, request: Request, pk: int) -> Response:
        """Take back your label of a case. The one that it replaced comes back."""
        dataset = dataset_or_404(pk)
        position = position_of(dataset, validated(CaseChoice, request.data)["case"])
        labels.undo_label(dataset, position, request.user)
        return Response(_labelled_cases(dataset, [position])[0])


class Themes(APIView):
    @extend_schema(responses=OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """The themes with their counts and rules, and how far each two people agree."""
        dataset = dataset_or_404(pk)
        listed = [
            {"id": each.pk, "name": each.name, "cases": count}
            | {"rules": list(map(_rule_data, each.rules.all()))}
            for each, count in themes.counted_themes(dataset)
        ]
        pairs = plain(labels.agreement_between_people(dataset))
        return Response({"cases": labels.totals(dataset), "themes": listed, "agreement": pairs})


class MergeThemes(APIView):
    write_permission = REVIEWER

    @extend_schema(request=MergeRequest, responses=OBJECT)
    def post(self, request: Request, pk: int) -> Response:
        """Merge themes under `name`, or else into the oldest. With one theme, this renames it."""
        dataset, asked = dataset_or_404(pk), validated(MergeRequest, request.data)
        kept = themes.merge_themes(dataset, asked["themes"], asked["name"])
        return Response({"id": kept.pk, "name": kept.name})


class MakeRule(APIView):
    write_permission = "rubrics_app.change_rubric"

    @extend_schema(request=RuleRequest, responses={201: OBJECT})
    def post(self, request: Request, pk: int, number: int) -> Response:
        """Add a rule to a rubric's draft, with an example and a canary from the theme's cases."""
        dataset, asked = dataset_or_404(pk), validated(RuleRequest, request.data)
        theme = get_object_or_404(themes.themes_in(dataset), pk=number)
        rule = make_rule(
            dataset, theme, asked["rubric"], asked["metric"], asked["text"], request.user
        )
        return Response(_rule_data(rule), status.HTTP_201_CREATED)

    @extend_schema(parameters=[LinkQuery], responses={204: None})
    def delete(self, request: Request, pk: int, number: int) -> Response:
        """Unlink one of the theme's `rules`. It stays in its rubric."""
        asked = validated(LinkQuery, request.query_params)
        theme = get_object_or_404(themes.themes_in(dataset_or_404(pk)), pk=number)
        if not unlink_rule(theme, asked["rubric"], asked["metric"], asked["rule"]):
            raise Http404
        return Response(status=status.HTTP_204_NO_CONTENT)


class SuggestThemes(APIView):
    write_permission = "runs_app.add_run"

    @extend_schema(parameters=[PriceQuery], responses=OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """The latest suggestion and, with `judge`, the price of another."""
        dataset, judge = dataset_or_404(pk), validated(PriceQuery, request.query_params)["judge"]
        latest = themes.theme_suggestions(dataset).last()
        price = judge and plain(themes.price_of_themes(dataset, judge))
        return Response(
            {"price": price, "suggestion": latest and SuggestionSerializer(latest).data}
        )

    @extend_schema(request=JudgeRequest, responses={202: SuggestionSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Have a judge sort the notes that lack a theme. Nothing changes until one is accepted."""
        dataset, judge = dataset_or_404(pk), validated(JudgeRequest, request.data)["judge"]
        suggestion = themes.suggest_themes(dataset, judge, request.user)
        return Response(SuggestionSerializer(suggestion).data, status.HTTP_202_ACCEPTED)


class AcceptTheme(APIView):
    write_permission = "runs_app.add_run"

    @extend_schema(request=AcceptThemeRequest, responses=OBJECT)
    def post(self, request: Request, pk: int) -> Response:
        """Give a suggested theme to those of its labels that still have none."""
        dataset, asked = dataset_or_404(pk), validated(AcceptThemeRequest, request.data)
        suggestion = get_object_or_404(themes.theme_suggestions(dataset), pk=asked["suggestion"])
        count = themes.accept_theme(dataset, suggestion, asked["index"], asked["name"])
        return Response({"labels": count})
