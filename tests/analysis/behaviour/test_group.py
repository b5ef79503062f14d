import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import CompareMeans, DescrStatsW

from unbraid import InputError, analyse

SEPARATIONS = [(3, 3), (3, 9), (9, 3), (9, 9), (15, 15)]
NAMES = ["participant", "df_low_st", "df_high_st", "different", "n_trials", "n_different"]


def cohort(n_listeners=12):
    rng = np.random.default_rng(0)
    rows = [
        (f"p{at:02}", *pair, differs, 20, rng.binomial(20, 0.2 + differs * (0.8 - sum(pair) / 40)))
        for at in range(n_listeners)
        for pair in SEPARATIONS
        for differs in (0, 1)
    ]
    return pd.DataFrame(rows, columns=NAMES)


def assert_agrees(row, estimate, sample, alpha):
    t, p, df = sample.ttest_mean()
    expected = [sample.mean, *sample.tconfint_mean(alpha), t, df, p]
    assert [row[name] for name in (estimate, "lower", "upper", "t", "df", "p")] == pytest.approx(
        expected
    )


def test_means_contrasts_and_trends_agree_with_statsmodels():
    tables = analyse(cohort().drop([0, 1]), interval=0.95).tables
    scores = tables["dprime"].eval("mean_separation_st = (df_low_st + df_high_st) / 2")
    wide = scores.pivot(index="participant", columns=NAMES[1:3], values="d_prime")
    for row in tables["dprime_group"].to_dict("records"):
        own = wide[row["df_low_st"], row["df_high_st"]].dropna()
        assert_agrees(row, "d_prime", DescrStatsW(own), 0.05)

    contrasts = tables["dprime_contrasts"]
    assert len(contrasts) == 10 and set(contrasts.test) == {"paired"}
    for row in contrasts.to_dict("records"):
        first, second = (
            wide[row[f"{n}_df_low_st"], row[f"{n}_df_high_st"]] for n in ("first", "second")
        )
        assert_agrees(row, "difference", DescrStatsW((second - first).dropna()), 0.05)
    np.testing.assert_allclose(contrasts.p_holm, multipletests(contrasts.p, method="holm")[1])

    trends = tables["dprime_trend"].set_index("term")
    for terms in ["mean_separation_st"], ["df_low_st", "df_high_st"]:
        fits = [
            smf.ols(f"d_prime ~ {'+'.join(terms)}", own).fit()
            for _, own in scores.groupby("participant")
        ]
        for term in terms:
            assert_agrees(
                trends.loc[term], "slope", DescrStatsW([f.params[term] for f in fits]), 0.05
            )
    assert trends.upper.mean_separation_st < 0


def test_conditions_between_listeners_agree_with_statsmodels():
    rows = cohort(15).query("df_low_st == df_high_st")
    rows = rows[rows.df_low_st == 3 + 6 * (rows.participant.str[1:].astype(int) % 3)]
    tables = analyse(rows).tables
    scores, row = tables["dprime"], tables["dprime_contrasts"].iloc[0]
    pair = CompareMeans(*(DescrStatsW(scores.d_prime[scores.df_low_st == st]) for st in (9, 3)))
    expected = [*pair.ttest_ind(usevar="unequal"), *pair.tconfint_diff(0.1, usevar="unequal")]
    assert row.test == "Welch"
    assert row[["t", "p", "df", "lower", "upper"]].tolist() == pytest.approx(expected)
    [trend] = tables["dprime_trend"].itertuples()
    line = smf.ols("d_prime ~ df_low_st", scores).fit()
    assert [trend.slope, trend.p] == pytest.approx([line.params.iloc[1], line.pvalues.iloc[1]])


def test_each_group_has_a_trend_of_its_own():
    rows = cohort().assign(musician=lambda rows: rows.participant < "p05")
    trends = analyse(rows, by="musician").tables["dprime_trend"].drop_duplicates("within")
    assert trends.within.tolist() == ["musician false", "musician true"]
    alone = analyse(rows[rows.musician]).tables["dprime_trend"]
    assert trends.slope.iloc[1] == pytest.approx(alone.slope[0])


def test_the_command_takes_an_interval_and_writes_no_empty_files(command, tmp_path):
    cohort(4).to_csv(path := tmp_path / "t.csv", index=False)
    assert "95% interval" in command("analyse", path, "--interval", 0.95, "-o", tmp_path / "a")
    names = {each.stem for each in tmp_path.glob("a/*.csv")}
    assert names == {"dprime", "dprime_group", "dprime_contrasts", "dprime_trend", "quality"}
    assert "central 95%" in (tmp_path / "a/report.html").read_text(encoding="utf-8")
    wide, usual = pd.read_csv(tmp_path / "a/dprime.csv"), analyse(path).tables["dprime"]
    assert ((wide.lower < usual.lower) & (wide.upper > usual.upper)).all()
    assert set(analyse(cohort(1)).tables) == {"dprime", "dprime_group", "quality"}
    with pytest.raises(InputError, match="interval is 95"):
        analyse(path, interval=95)
