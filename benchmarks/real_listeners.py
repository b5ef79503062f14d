"""`compare` on Snyder and colleagues' listeners."""

from measure import SHARED, markdown

from unbraid.analysis.compare import compare

TRIALS = SHARED / "listeners/snyder2009/trials.csv"


def main():
    result = compare(TRIALS)
    rows = [
        {
            "Model": f"`{row.model}`",
            "Parameters a listener": row.parameters_a_listener,
            "elpd": f"{row.elpd:.1f}",
            "From the best": f"{row.elpd_diff:.1f} ± {row.se_diff:.1f}",
            "Unseen conditions": f"{row.elpd_diff_conditions:.1f} ± {row.se_diff_conditions:.1f}",
            "Cells with k > 0.7": row.n_high_k,
            "Converged": "yes" if row.converged else "no",
        }
        for row in result.table.itertuples()
    ]
    print(markdown(rows))


if __name__ == "__main__":
    main()
