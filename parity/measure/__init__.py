"""The parent's hold on one model: its workers, its graphs, and runs of them judged against the reference."""
