import pytest

from tracestore.adapters.dialects.gemini import gemini_usage, result_of


@pytest.mark.parametrize(("total", "output"), [(130, 30), (120, 20), (None, 30)])
def test_thoughts_count_as_output_once(total, output):
    counts = {"prompt_token_count": 100, "candidates_token_count": 20, "thoughts_token_count": 10}
    assert gemini_usage(counts | {"total_token_count": total}).output_tokens == output


@pytest.mark.parametrize(
    ("response", "result"),
    [
        ({"result": "5時"}, ("5時", "ok")),
        ({"output": "5時", "error": None}, ("5時", "ok")),
        ({"error": "休止中"}, ("休止中", "error")),
        ({"result": 5, "unit": "m"}, ('{"result":5,"unit":"m"}', "ok")),
    ],
)
def test_only_a_lone_wrapper_is_taken_off_a_result(response, result):
    assert result_of({"response": response}) == result
