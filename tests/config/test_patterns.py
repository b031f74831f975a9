import pytest

from yk.config.patterns import PatternError, compile_re2


@pytest.mark.parametrize(
    ("pattern", "found_in", "not_in"),
    [
        ("dev.*", "my-dev", "prod"),
        ("^(sue|bob)$", "bob", "bob\n"),
        (r"^[[:alpha:]]+\z", "Sue", "sue1"),
        ("^[^[:^digit:]]$", "7", "a"),
        (r"^\p{Lu}\pL+\PL$", "Éva1", "éva1"),
        (r"^\d+$", "12", "\N{ARABIC-INDIC DIGIT ONE}"),
        (r"^\Qa.b\E+$", "a.bb", "axb"),
        ("^a{,2}$", "a{,2}", "aa"),
        ("^a{2,3}?$", "aaa", "aaaa"),
        ("a(?i)b|c", "C", "Ab"),
        ("(?i:a)b", "Ab", "AB"),
        (r"(?<team>\x{61})\101", "aA", "aa"),
        ("[]a&&b-]", "-", "c"),
        (r"^*\bops\b", "dev-ops", "devops"),
    ],
)
def test_matches_as_re2_does(pattern, found_in, not_in):
    compiled, may_be_slow = compile_re2(pattern)
    assert compiled.search(found_in)
    assert not compiled.search(not_in)
    assert not may_be_slow


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("*", "nothing before it"),
        ("a++", "two repeat signs"),
        ("(?=a)", "look-around"),
        ("(?<!a)b", "look-around"),
        (r"(a)\1", "no escape"),
        (r"a\Z", "no escape"),
        ("(a", "not closed"),
        ("[a", "not closed"),
        ("a)", "has no"),
        ("[z-a]", "backwards"),
        ("[[:vowel:]]", "unknown"),
        (r"\p{Greek}", "scripts are not"),
        ("a{1001}", "above 1000"),
        ("(a{100}){100}", "above 1000"),
        pytest.param("(" * 51 + ")" * 51, "nested deeper", id="deep"),
        pytest.param("a" + "*(?i)" * 800, "nested too deep", id="deep-repeats"),
        pytest.param("a" * 4097, "longer than", id="long"),
    ],
)
def test_refuses_what_re2_refuses_and_what_is_past_a_limit(pattern, cause):
    with pytest.raises(PatternError, match=cause):
        compile_re2(pattern)
