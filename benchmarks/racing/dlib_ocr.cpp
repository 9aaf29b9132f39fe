// dlib's cutting-plane solver on the OCR chain, with the same features, loss and objective as ours.
//
//     dlib_ocr WORDS C EPSILON TRACE
//
// WORDS has, for each word, its length, and for each letter its label, its number of lit pixels
// and their indices. TRACE gets CPU seconds and then w, as doubles, at every iteration.

#include <dlib/svm.h>

#include <array>
#include <ctime>
#include <fstream>

constexpr int LABELS = 26, PIXELS = 128, PAIRS = PIXELS * LABELS, SIZE = PAIRS + LABELS * LABELS;
using Weights = dlib::matrix<double, 0, 1>;
using Features = std::vector<std::pair<unsigned long, double>>;
using Scores = std::array<double, LABELS>;

struct Word {
    std::vector<int> labels;
    std::vector<std::vector<int>> pixels;
};

class Chain : public dlib::structural_svm_problem<Weights, Features> {
public:
    std::vector<Word> words;
    mutable std::vector<double> trace;
    std::clock_t start;

    long get_num_dimensions() const override { return SIZE; }
    long get_num_samples() const override { return words.size(); }

    void get_truth_joint_feature_vector(long i, Features& psi) const override {
        features(words[i], words[i].labels, psi);
    }

    void separation_oracle(long i, const Weights& weights, double& loss, Features& psi) const override {
        const double* w = &weights(0);
        if (i == 0) note(weights);
        const Word& word = words[i];
        const int n = word.labels.size();
        std::vector<Scores> best(n);
        for (int t = 0; t < n; ++t) {
            Scores here;
            here.fill(t ? -1e300 : 0.0);
            for (int a = 0; t && a < LABELS; ++a)
                for (int b = 0; b < LABELS; ++b)
                    here[b] = std::max(here[b], best[t - 1][a] + w[PAIRS + a * LABELS + b]);
            for (int pixel : word.pixels[t])
                for (int b = 0; b < LABELS; ++b) here[b] += w[pixel * LABELS + b];
            here[word.labels[t]] -= 1.0;
            best[t] = here;
        }
        std::vector<int> labels(n);
        loss = 0.0;
        for (int t = n - 1; t >= 0; --t) {
            for (int a = 0; t + 1 < n && a < LABELS; ++a)
                best[t][a] += w[PAIRS + a * LABELS + labels[t + 1]];
            labels[t] = std::max_element(best[t].begin(), best[t].end()) - best[t].begin();
            loss += labels[t] != word.labels[t];
        }
        features(word, labels, psi);
    }

    void note(const Weights& w) const {
        trace.push_back(double(std::clock() - start) / CLOCKS_PER_SEC);
        trace.insert(trace.end(), w.begin(), w.end());
    }

private:
    static void features(const Word& word, const std::vector<int>& labels, Features& psi) {
        psi.clear();
        for (size_t t = 0; t < labels.size(); ++t) {
            for (int pixel : word.pixels[t]) psi.emplace_back(pixel * LABELS + labels[t], 1.0);
            if (t) psi.emplace_back(PAIRS + labels[t - 1] * LABELS + labels[t], 1.0);
        }
    }
};

int main(int, char** arguments) {
    Chain problem;
    std::ifstream in(arguments[1]);
    for (int n; in >> n;) {
        Word word{std::vector<int>(n), std::vector<std::vector<int>>(n)};
        for (int t = 0, lit; t < n; ++t) {
            in >> word.labels[t] >> lit;
            word.pixels[t].resize(lit);
            for (int& pixel : word.pixels[t]) in >> pixel;
        }
        problem.words.push_back(word);
    }
    problem.set_c(std::stod(arguments[2]) * problem.words.size());  // dlib's C weighs the mean.
    problem.set_epsilon(std::stod(arguments[3]));
    problem.set_max_cache_size(0);  // Its cache costs more than this oracle does.
    problem.start = std::clock();
    Weights w;
    dlib::oca()(problem, w);
    problem.note(w);
    std::ofstream(arguments[4], std::ios::binary)
        .write(reinterpret_cast<char*>(problem.trace.data()), problem.trace.size() * sizeof(double));
}
