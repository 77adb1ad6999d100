/* Part of the list in tables.h, which explains these macros. */
IFP_TABLE(models, IFP_ROW_MODEL, ifp_model_row,
          "The model that a process ran, and [what a token costs](models.md#what-a-token-costs). "
          "Another engine's model is given to the first process. `settings` repeats each known "
          "column, to be shown.",
          .max_rows = FEW_ROWS, .window = WINDOW_ALL)
IFP_REFERENCE(ifp_model_row, process, IFP_ROW_PROCESS, "", .key = true)
IFP_TEXT(ifp_model_row, name, "its own; known only for our engine")
IFP_TEXT(ifp_model_row, source, "its path, or its `synth:` name")
IFP_TEXT(ifp_model_row, architecture, "such as `llama`")
IFP_TEXT(ifp_model_row, type, "of the file as a whole, such as `Q4_K_M`")
IFP_CHOICE(ifp_model_row, arithmetic, arithmetics, "`int8` if any matrix is quantised")
IFP_INTEGER(ifp_model_row, pass_bytes, "of weights that a pass of one token reads")
IFP_INTEGER(ifp_model_row, q4_k_m_pass_bytes, "the same, were the model Q4_K_M")
IFP_INTEGER(ifp_model_row, position_bytes, "of an F16 KV cache, for each position attended to")
IFP_INTEGER(ifp_model_row, token_ops, "of a token's matrix products; a multiply-add counts as two")
IFP_INTEGER(ifp_model_row, prompt_token_ops, "without the last feed-forward layer and the logits")
IFP_INTEGER(ifp_model_row, synthetic, "1 for random weights", .maximum = 1)
IFP_INTEGER(ifp_model_row, parameters, "of all tensors")
IFP_INTEGER(ifp_model_row, weight_bytes, "likewise")
IFP_INTEGER(ifp_model_row, layers, "how many")
IFP_INTEGER(ifp_model_row, width, "of the embedding")
IFP_INTEGER(ifp_model_row, ffn_width, "of a feed-forward layer")
IFP_INTEGER(ifp_model_row, heads, "of queries")
IFP_INTEGER(ifp_model_row, kv_heads, "of keys and values")
IFP_INTEGER(ifp_model_row, vocabulary, "its tokens")
IFP_INTEGER(ifp_model_row, experts, "that a layer's router chooses among; NULL without any")
IFP_INTEGER(ifp_model_row, experts_used, "that it chooses for a token")
IFP_INTEGER(ifp_model_row, expert_bytes, "of all those experts, in all layers")
IFP_INTEGER(ifp_model_row, window_positions,
            "further back, some layers skip positions; NULL if none does")
IFP_INTEGER(ifp_model_row, far_position_bytes, "as `position_bytes`, for those further back")
IFP_INTEGER(ifp_model_row, state_bytes,
            "that the recurrent layers keep for a sequence; NULL without any")
IFP_INTEGER(ifp_model_row, token_float_ops,
            "the part of `token_ops` in matrices that are not quantised; NULL for none or all")
IFP_INTEGER(ifp_model_row, prompt_float_ops, "likewise of `prompt_token_ops`")
IFP_INTEGER(ifp_model_row, gpu, "1 if another engine had a GPU's device mapped", .maximum = 1)
IFP_TEXT(ifp_model_row, work_unknown, "why a token's cost is unknown")
IFP_TABLE_END
