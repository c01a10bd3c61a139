package optimize

func matchAttention(e *editor) {}
