# One study: a row for each factor, with latency, memory and measured error.
# Needs: data (a CSV of factor, point, method, latency, memory, error), picture, heading, factors, methods.
set terminal svg size 900, 90 + 200 * words(factors) font "sans-serif,11" background "white" noenhanced
set output picture
set datafile separator ","

# Okabe and Ito's colours, which stay apart for the colour-blind.
colours = "#000000 #D55E00 #0072B2 #009E73 #E69F00 #CC79A7 #56B4E9"
do for [m = 1:7] {
	set linetype m linecolor rgb word(colours, m) linewidth (m <= 2 ? 2 : 1.2) \
		pointtype int(word("7 5 8 10 12 2 6", m)) pointsize 0.6
}
axis_name(factor) = factor eq "speed" ? "readings a window, in millions" \
	: factor eq "alpha" ? "α, the scale of the bounds" : factor eq "cell_size" ? "cell size, m" \
	: factor eq "lambda" ? "λ, the relaxation factor" : factor
array metrics[3] = ["latency, ms", "sketch memory, MB", "measured rank error"]
rows = words(factors)
height = 90.0 + 200 * rows

set border 3 linecolor rgb "#666666"
set tics nomirror out scale 0.5 textcolor rgb "#333333"
set grid ytics linecolor rgb "#dddddd" linetype 1 linewidth 0.5
set autoscale xfix
set label 1 heading at screen 0.5, 1 - 18 / height center font ",14"
set key at screen 0.5, 1 - 36 / height center top vertical maxrows 1 samplen 2 width 1

set multiplot layout rows, 3 margins 0.08, 0.98, 50 / height, 1 - 80 / height spacing 0.1, 62 / height
do for [factor in factors] {
	do for [metric = 1:3] {
		set xlabel axis_name(factor) offset 0, 0.4
		set ylabel metrics[metric] offset 1, 0
		unset logscale y
		set yrange [*:*]
		stats data using (strcol(1) eq factor ? column(3 + metric) : NaN) nooutput
		set yrange [0:*]
		if (STATS_max > 25 * STATS_min) {
			set logscale y
			set yrange [STATS_min / 1.5:STATS_max * 1.5]
		}
		plot for [m = 1:words(methods)] sprintf("< grep -F ',%s,' %s | grep ^%s,", word(methods, m), data, factor) \
			using 2:(column(3 + metric)):xtic(2) with linespoints linetype m title word(methods, m)
		unset key
		unset label 1
	}
}
unset multiplot
